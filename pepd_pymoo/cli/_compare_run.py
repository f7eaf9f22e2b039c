"""The work of `pepd compare`: run the study and sum it up."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import click
import pandas as pd

from pepd_pymoo.cli._common import printable
from pepd_pymoo.study import compare, problem_for_file
from pepd_pymoo.study._format import SHARES

_FILE_OPTIONS = ("ignore", "encoding", "regression", "predictions", "folds")
_MEANS = {
    "test_error": "{:#.4g}",
    "size": "{:.1f}",
    "hypervolume": "{:.4f}",
    "igd_plus": "{:.5f}",
    "n_eval": "{:,.0f}",
    "seconds": "{:.3f}",
}
MOST_FAILURES_SHOWN = 10


def run(
    *,
    problems: Sequence[Path],
    target: str,
    algorithms: Sequence[Path],
    jobs: int | None,
    scheduler: str | None,
    out: Path,
    report: bool,
    **options: Any,
) -> None:
    reading = {name: options.pop(name) for name in _FILE_OPTIONS}
    definitions = [
        path if path.suffix.lower() == ".toml" else problem_for_file(path, target, **reading)
        for path in problems
    ]
    try:
        with _client(scheduler) as client:
            results = compare(
                definitions,
                algorithms or None,
                out=out,
                n_jobs=jobs or -1,
                client=client,
                report=report,
                **options,
            )
    except KeyboardInterrupt:
        click.echo("\nThe finished runs are stored. Repeat the command to go on.", err=True)
        raise
    except OSError as error:
        raise ValueError(str(error)) from None

    for line in _summary(results.runs):
        click.echo(line)
    click.echo(f"Wrote {out / 'runs.csv'}" + (f" and {out / 'report.html'}" if report else ""))
    if len(failed := results.failed):
        for each in failed.head(MOST_FAILURES_SHOWN).itertuples():
            line = f"{each.problem}, {each.algorithm}, seed {each.seed}: {each.message}"
            click.echo(printable(line), err=True)
        raise ValueError(f"{len(failed)} of {len(results.runs)} runs failed; runs.csv lists them.")


def _client(scheduler: str | None) -> AbstractContextManager[Any]:
    if scheduler is None:
        return nullcontext()
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install 'pepd-pymoo[dask]'") from None
    return Client(scheduler)


def _summary(runs: pd.DataFrame) -> Iterator[str]:
    """Yield a table of means for each error and objectives, and each problem if it has a unit."""
    done = runs[runs["status"] == "ok"]
    if done.empty:
        return
    yield f"Problems: {done['problem'].nunique()}   Seeds: {done['seed'].nunique()}"
    on_problem = (" on " + done["problem"]).mask(done["error"].isin(SHARES), "")
    scales = done["error"] + " error" + on_problem + " and fronts of " + done["judged_on"]
    for scale, alike in done.groupby(scales, sort=False):
        yield printable(f"Means, with {scale}:")
        yield from _means(alike)
        yield ""
    yield "Hypervolume (higher is better) and IGD+ (lower) judge the front on validation rows."
    yield "Only searches of one objective and one budget are compared in search power."


def _means(runs: pd.DataFrame) -> Iterator[str]:
    """Yield a table in groups that had the same objective and budget."""
    names = runs["algorithm"].map(printable)
    width = names.str.len().max()

    def line(name: str, cells: list[str]) -> str:
        return f"  {name:{width}}" + "".join(f"{cell:>12}" for cell in cells)

    yield line("", ["test error", "size", "hypervolume", "IGD+", "evaluations", "seconds"])
    for conditions, group in runs.groupby(["objective", "budget", "weighted"], sort=False):
        objective, budget, weighted = conditions
        yield f"Objective: {objective}; budget: {budget}" + ("; weighted vote" if weighted else "")
        for name, means in group.groupby(names, sort=False)[list(_MEANS)].mean().iterrows():
            yield line(name, [form.format(means[column]) for column, form in _MEANS.items()])
