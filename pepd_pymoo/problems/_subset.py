"""Any function of a subset as a pymoo problem."""

import math
from collections.abc import Callable, Iterable

from pepd_pymoo._checks import check_count, check_keywords
from pepd_pymoo._inputs._arguments import check_names
from pepd_pymoo.objectives._scorer import Parts
from pepd_pymoo.objectives._term import Term
from pepd_pymoo.objectives.terms._function import OwnFunction, mask_term
from pepd_pymoo.problems._base import TermProblem


class SubsetProblem(TermProblem):
    """Choose a subset so as to minimise both a function of it and its size.

    A row of `F` is (value, size). Tables, plots and `pareto_front` work as for an ensemble.

    Parameters
    ----------
    function
        Called as ``function(mask, *args)`` with a bool array that has at least one True. It returns
        a number, lower for better, or infinity to forbid the subset. If numba has compiled it, and
        `args` holds only contiguous arrays, numbers and tuples of those, it runs inside the
        compiled search.
    n_var
        The number of items to choose from.
    args
        Further arguments of the function.
    max_size
        The most items allowed. It becomes the pymoo constraint size - max_size <= 0, so the
        function may still be asked about a larger subset.
    names
        A name for each item, for tables.

    Examples
    --------
    >>> import numpy as np
    >>> def shortfall(mask, coins):
    ...     return abs(7 - coins[mask].sum())
    >>> SubsetProblem(shortfall, n_var=3, args=(np.array([1, 2, 5]),)).pareto_front().tolist()
    [[0.0, 2.0], [2.0, 1.0]]
    """

    def __init__(
        self,
        function: Callable[..., float],
        n_var: int,
        args: tuple[object, ...] = (),
        max_size: int | None = None,
        *,
        names: Iterable[object] | None = None,
        **unknown: object,
    ) -> None:
        check_keywords("SubsetProblem", unknown, ["function", "n_var", "args", "max_size", "names"])
        if not callable(function):
            raise TypeError(
                f"function must be a function of a mask; got {type(function).__name__}."
            )
        if not isinstance(args, tuple | list):
            raise TypeError(f"args must be a tuple, as in args=(data,); got {type(args).__name__}.")
        self._function = OwnFunction(function, "SubsetProblem calls it as function(mask, *args).")
        self._args = tuple(args)
        name = self._function.name
        name = "value" if name in ("<lambda>", "size", "members") else name
        members = check_names(names, check_count("n_var", n_var))
        super().__init__(members, (name, "size"), max_size, n_jobs=1)
        self._prepare()

    def label(self, name: str) -> str:
        return name

    def _parts(self, name: str) -> Parts:
        def term() -> Term:
            return mask_term(self._function, self.n_var, after=self._args, worst=-math.inf)

        return [(1.0, self._cache.get_or_build("term", term))]
