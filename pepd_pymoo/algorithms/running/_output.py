"""What `verbose=True` and `progress=True` show."""

from pymoo.core.algorithm import Algorithm
from pymoo.util.display.column import Column
from pymoo.util.display.display import Display
from pymoo.util.display.output import Output


class FrontOutput(Output):
    """Shows the number of points on the front, and its two ends.

    pymoo's own output would enumerate the true front, within the run's time.
    """

    def __init__(self) -> None:
        super().__init__()
        self.n_eval.width = 11
        self.details = [Column(name, width=12) for name in ("n_nds", "min f1", "its f2", "min f2")]
        self.columns += self.details

    def update(self, algorithm: Algorithm) -> None:
        super().update(algorithm)
        F = algorithm.opt.get("F")
        best = F[F[:, 0].argmin()]
        values = (len(F), best[0], best[-1], F[:, -1].min())
        for column, value in zip(self.details, values, strict=True):
            column.set(f"{value:.6g}")


class PicklableDisplay(Display):
    """Leaves its live progress bar behind when it is pickled."""

    @property
    def lacks_output(self) -> bool:
        return self.verbose and self.output is None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "progress": None}
