"""The work of `pepd blend`: read everything, blend, report, and only then write."""

import csv
import io
import warnings
from pathlib import Path

import click
import numpy as np

from pepd_pymoo.blending import Blend, blend
from pepd_pymoo.cli._blend_report import blend_report
from pepd_pymoo.cli._common import printable
from pepd_pymoo.cli._inputs import Inputs
from pepd_pymoo.cli._outputs import image, write_whole
from pepd_pymoo.objectives._settings import MeasureLike
from pepd_pymoo.pool import Pool
from pepd_pymoo.tables import ParsedPredictions, read_costs
from pepd_pymoo.tables._cells import as_cell


def run(
    inputs: Inputs,
    *,
    error: MeasureLike | None,
    max_size: int | None,
    costs: Path | None,
    max_cost: float | None,
    apply: tuple[Path, ...],
    out: Path | None,
    no_check: bool,
    as_json: bool,
    plot: Path | None,
) -> None:
    pool, unseen, test = inputs.read(error, {"--plot": plot, "--out": out}, apply, costs)
    prices = None if costs is None else read_costs(costs, pool.names, encoding=inputs.encoding)
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = _show_warning  # The block puts Python's own back.
        mix = blend(pool, error, max_size, prices, max_cost, random_state=0, check=not no_check)
    # A refusal of the test rows comes before the report, which would read like success.
    blended = mix.apply(test.outputs) if test else np.zeros(0)
    click.echo(blend_report(mix, pool, unseen, as_json))

    contents = {plot: _draw(plot, mix, unseen)} if plot else {}
    if test and out:
        is_csv = out.name.lower().endswith(".csv")
        contents[out] = _as_csv(blended, test, inputs.id) if is_csv else _as_npy(blended)
    write_whole(contents)
    if test and out:
        click.echo(printable(f"Wrote {out}: {len(blended):,} rows of {_meaning(test)}."), err=True)


def _show_warning(message: Warning | str, *place: object, **more: object) -> None:
    click.echo(printable(f"Warning: {message}"), err=True)


def _as_csv(blended: np.ndarray, test: ParsedPredictions, id: tuple[str, ...]) -> bytes:
    """Return the ids, and a column named after the target or else one for each class."""
    header = [test.target or "prediction"]
    if blended.ndim > 1:
        header = list(test.class_columns or np.asarray(test.classes).tolist())
    columns = blended.reshape(len(blended), -1).T.tolist()
    if test.ids is not None:
        ids = np.array(test.ids, object).reshape(len(blended), -1).T.tolist()
        header, columns = [*id, *header], [*ids, *columns]
    text = io.StringIO()
    rows = (map(as_cell, row) for row in [header, *zip(*columns, strict=True)])
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _as_npy(blended: np.ndarray) -> bytes:
    content = io.BytesIO()
    np.save(content, blended.astype(str) if blended.dtype == object else blended)
    return content.getvalue()


def _meaning(test: ParsedPredictions) -> str:
    if test.kind != "probabilities":
        return test.kind
    *others, last = np.asarray(test.classes).tolist()
    return f"the probability of class {last!r}" if len(others) == 1 else "each class's probability"


def _draw(plot: Path, mix: Blend, unseen: Pool | None) -> bytes:
    from matplotlib.figure import Figure

    from pepd_pymoo.plotting import plot_blend

    figure = Figure(figsize=(6, 4), layout="constrained")
    plot_blend(mix, held_out=unseen, ax=figure.subplots())
    return image(figure, plot)
