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
    pool, held_out, test = inputs.read(error, {"--plot": plot, "--out": out}, apply, costs)
    member_costs = read_costs(costs, pool.names, encoding=inputs.encoding) if costs else None
    with warnings.catch_warnings(action="default", category=UserWarning):
        warnings.showwarning = _show_warning  # `catch_warnings` restores it.
        mix = blend(
            pool, error, max_size, member_costs, max_cost, random_state=0, check=not no_check
        )
    # Apply the blend first, so that no report of success precedes an error in the test rows.
    blended = mix.apply(test.outputs) if test else np.zeros(0)
    click.echo(blend_report(mix, pool, held_out, as_json))

    contents = {plot: _draw(plot, mix, held_out)} if plot else {}
    if test and out:
        is_csv = out.name.lower().endswith(".csv")
        contents[out] = _as_csv(blended, test, inputs.id) if is_csv else _as_npy(blended)
    write_whole(contents)
    if test and out:
        click.echo(printable(f"Wrote {out}: {len(blended):,} rows of {_describe(test)}."), err=True)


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
        header = [*id, *header]
        columns = [*ids, *columns]
    text = io.StringIO()
    rows = (map(as_cell, row) for row in [header, *zip(*columns, strict=True)])
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _as_npy(blended: np.ndarray) -> bytes:
    content = io.BytesIO()
    np.save(content, blended.astype(str) if blended.dtype == object else blended)
    return content.getvalue()


def _describe(test: ParsedPredictions) -> str:
    if test.kind != "probabilities":
        return test.kind
    classes = np.asarray(test.classes).tolist()
    if len(classes) == 2:
        return f"the probability of class {classes[1]!r}"
    return "each class's probability"


def _draw(plot: Path, mix: Blend, held_out: Pool | None) -> bytes:
    from matplotlib.figure import Figure

    from pepd_pymoo.plotting import plot_blend

    figure = Figure(figsize=(6, 4), layout="constrained")
    plot_blend(mix, held_out=held_out, ax=figure.subplots())
    return image(figure, plot)
