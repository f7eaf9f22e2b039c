"""Asks the members of a fitted ensemble for their answers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pepd_pymoo.models._adapters import Model
from pepd_pymoo.models._refusals import why_not
from pepd_pymoo.models._wrappers import unwrap

Describe = Callable[[int], str]  # gives what an error message calls a member


class Poll:
    """Collects the members' answers for a pool.

    It refuses a model whose wrappers change the ensemble's answers, since a pool could not
    reproduce those.
    """

    def __init__(self, estimator: Model) -> None:
        self._unwrapped = unwrap(estimator)
        self.adapter = self._unwrapped.adapter
        if self._unwrapped.changes_answers:
            decider = self._unwrapped.decider
            raise TypeError(f"estimator ({type(decider).__name__}) {why_not(decider)}")

    def answers(self, method: str, X: object, describe: Describe) -> Iterator[Any]:
        """Yield each member's ``predict`` or ``predict_proba`` for the rows `X`."""
        rows = self.adapter.prepare(self._unwrapped.transform(X))
        for member in range(len(self.adapter.members)):
            try:
                answer = self.adapter.ask(member, method, rows)
            except Exception as error:
                error.add_note(f"{describe(member)} could not predict X.")
                raise
            yield answer

    def has_outputs(self, member: int) -> bool:
        """Tell whether a member is a multi-output model, with an array of classes per output."""
        classes = self.adapter.classes(member)
        return isinstance(classes, list) and np.ndim(classes[0]) == 1

    def known_labels(self, member: int, y_shape: tuple[int, ...], describe: Describe) -> Any:
        """Return the labels that a member knows, or None. Refuse outputs that do not match y."""
        classes = self.adapter.classes(member)
        if classes is None:
            return None
        if self.has_outputs(member):
            columns_of_y = y_shape[1:] or (1,)
            if columns_of_y != (len(classes),):
                raise ValueError(
                    f"{describe(member)} predicts {len(classes)} outputs, but y has shape "
                    f"{y_shape}. Give y one column per output."
                )
            return np.unique(np.concatenate(classes)).tolist()
        # Multi-label networks and one-vs-rest models number their outputs in classes_.
        return [0, 1] if len(y_shape) == 2 else np.asarray(classes).tolist()

    def decode(
        self, member: int, answer: np.ndarray
    ) -> tuple[np.ndarray, dict[object, object] | None]:
        """Return a member's predictions, and a map to the ensemble's labels if they need one."""
        own: Any = getattr(self.adapter.members[member], "classes_", None)
        original = self.adapter.classes(member)
        if own is original:
            return answer, None
        if self.has_outputs(member):
            outputs = zip(np.transpose(answer), own, original, strict=True)
            columns = [new[np.searchsorted(old, labels)] for labels, old, new in outputs]
            return np.column_stack(columns), None
        own = range(len(original)) if own is None else np.asarray(own).tolist()
        return answer, dict(zip(own, np.asarray(original).tolist(), strict=True))
