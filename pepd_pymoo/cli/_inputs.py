"""How `pepd front` and `pepd blend` are told where the predictions are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from pepd_pymoo.cli._common import INPUT_FILE, encoding_option, ignore_option
from pepd_pymoo.cli._outputs import check_not_input

if TYPE_CHECKING:
    from pepd_pymoo.objectives._settings import MeasureLike
    from pepd_pymoo.pool import Pool
    from pepd_pymoo.tables import ParsedPredictions

FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)

_PARAMETERS = [
    click.argument("predictions", nargs=-1, required=True, type=FILE_OR_FOLDER),
    click.option("--target", metavar="COLUMN", help="The column of true labels or values."),
    click.option("--labels", type=INPUT_FILE, help="The file with the target, if it stands apart."),
    click.option(
        "--id",
        metavar="COLUMN",
        multiple=True,
        help="Join the files' rows by this column. Repeat it for a key of several.",
    ),
    click.option("--sample-weight", metavar="COLUMN", help="The rows' weights, beside the target."),
    click.option(
        "--positive",
        metavar="CLASS",
        help="The class that one column of probabilities is for.  [default: the last, sorted]",
    ),
    ignore_option,
    encoding_option,
    click.option(
        "--held-out",
        type=FILE_OR_FOLDER,
        help="The same members on other rows, to score the front.",
    ),
    click.option("--held-out-labels", type=INPUT_FILE, help="What --labels is, for those rows."),
]


class Data(NamedTuple):
    """The members' predictions for each set of rows."""

    selection: "Pool"
    held_out: "Pool | None"
    test: "ParsedPredictions | None"  # rows without labels, to which a blend is applied


@dataclass(frozen=True)
class Inputs:
    """The values of the options above."""

    predictions: tuple[Path, ...]
    target: str | None
    labels: Path | None
    id: tuple[str, ...]
    sample_weight: str | None
    positive: str | None
    ignore: tuple[str, ...]
    encoding: str
    held_out: Path | None
    held_out_labels: Path | None

    def __post_init__(self) -> None:
        if self.target is None and self.labels is None:
            raise click.UsageError("Name the column of true labels with --target.")
        if self.held_out_labels and not self.held_out:
            raise click.UsageError("--held-out-labels needs --held-out.")
        if self.held_out and self.target is None and not self.held_out_labels:
            raise click.UsageError("Give the held-out rows' target with --held-out-labels.")

    def read(
        self,
        error: "MeasureLike | None",
        outputs: Mapping[str, Path | None],
        test: tuple[Path, ...] = (),
        also_read: Path | None = None,
    ) -> Data:
        """Read the selection rows, any held-out rows, and the files `test`.

        `outputs` holds the files that the command will write, by option. None of them may be a
        file that is read here, or `also_read`.
        """
        from pepd_pymoo.objectives._settings import error_of
        from pepd_pymoo.tables import read_predictions

        read = partial(
            read_predictions,
            id=self.id,
            require_id=not test,  # --id may name a column that only the test files have.
            sample_weight=self.sample_weight,
            drop_unpredicted=True,
            ignore=self.ignore,
            encoding=self.encoding,
        )
        kind = "values" if error_of(error, None).for_regression else "auto"
        selection = read(
            self.predictions, self.target, labels=self.labels, kind=kind, positive=self.positive
        )
        held_out = None
        if self.held_out:
            held_out = read(self.held_out, self.target, labels=self.held_out_labels, like=selection)
            if selection.has_rows_of(held_out):
                problem = f"{self.held_out} has the same rows as {self.predictions[0]}."
                raise ValueError(f"{problem} Give --held-out other rows.")
        unlabelled = read(test, like=selection, require_id=True) if test else None
        files = [also_read] if also_read else []
        for rows in filter(None, [selection, held_out, unlabelled]):
            files += rows.files
        for option, output in outputs.items():
            check_not_input(option, output, files)
        _note_left_out("Selection", selection)
        if held_out is None:
            return Data(selection.pool(), None, unlabelled)
        _note_left_out("Held-out", held_out)
        return Data(selection.pool(), held_out.pool(), unlabelled)


def _note_left_out(which: str, rows: "ParsedPredictions") -> None:
    if rows.n_left_out:
        note = f"{which} rows left out, since no member predicts them: {rows.n_left_out:,}"
        click.echo(note, err=True)


def takes_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options above to a command, which gets them as its first argument."""

    @wraps(command)
    def gather(**options: Any) -> None:
        given = [options.pop(field.name) for field in fields(Inputs)]
        command(Inputs(*given), **options)

    decorated: Callable[..., None] = gather
    for parameter in reversed(_PARAMETERS):
        decorated = parameter(decorated)
    return decorated
