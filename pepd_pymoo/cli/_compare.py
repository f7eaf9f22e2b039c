"""The options of `pepd compare`."""

from pathlib import Path
from typing import Any

import click

from pepd_pymoo.cli._common import (
    INPUT_FILE,
    FiniteRange,
    GlobCommand,
    encoding_option,
    ignore_option,
    plain_errors,
)

_FOR_DATA_FILES = ("target", "ignore", "regression", "predictions", "folds")


@click.command(cls=GlobCommand, context_settings={"show_default": True})
@click.argument("problems", nargs=-1, required=True, type=INPUT_FILE)
@click.option("--target", metavar="COLUMN", help="The column to predict in the files.")
@click.option(
    "--regression/--classification",
    default=None,
    help="Whether that column holds quantities or classes; by default, quantities if fractions.",
)
@click.option(
    "--predictions",
    is_flag=True,
    help="The other columns are the members' predictions, not features. Nothing is trained.",
)
@click.option(
    "--folds",
    metavar="K",
    type=click.IntRange(2),
    help="Cross-validate the files: each seed gives K folds in place of one split.",
)
@ignore_option
@encoding_option
@click.option(
    "--algorithms",
    metavar="FILE...",
    multiple=True,
    type=INPUT_FILE,
    help="The competitors, as TOML files. Without it: POSS, POSSPlus, NSGA-II, SPEA2, baselines.",
)
@click.option(
    "--data",
    "data_dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with local copies of the problems' data sets.",
)
@click.option(
    "--seeds", metavar="N", type=click.IntRange(1), default=3, help="The number of random splits."
)
@click.option(
    "--evaluations", metavar="N", type=click.IntRange(1), help="Give all searches this budget."
)
@click.option(
    "--seconds",
    metavar="S",
    type=FiniteRange(0, min_open=True),
    help="Give all searches this much time instead; the results may then vary.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="results",
    help="The study's folder. Runs that it holds are not repeated.",
)
@click.option(
    "--jobs",
    metavar="N",
    type=click.IntRange(1),
    help="The processes to use.  [default: all cores]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option("--report/--no-report", default=True, help="Whether to write report.html.")
@click.option(
    "--control",
    metavar="NAME",
    help="The algorithm against which the report marks the others.  [default: the first]",
)
def compare(**options: Any) -> None:
    """Compare pruning algorithms on the same splits and pools.

    PROBLEMS are files of data or of predictions, or problem definitions in TOML.

    \b
    Examples:
      pepd compare data.csv --target class
      pepd compare votes.csv --target y --predictions
      pepd compare problems/*.toml --algorithms algorithms/*.toml --seeds 30
    """
    if options["evaluations"] and options["seconds"]:
        raise click.UsageError("Give --evaluations or --seconds, not both.")
    if options["jobs"] and options["scheduler"]:
        raise click.UsageError("Give --jobs or --scheduler, not both.")
    data_files = [path for path in options["problems"] if path.suffix.lower() != ".toml"]
    if data_files and options["target"] is None:
        raise click.UsageError(f"Name the column to predict in {data_files[0]} with --target.")
    given = [name for name in _FOR_DATA_FILES if options[name]]
    if options["regression"] is False:
        given.append("classification")
    if given and not data_files:
        raise click.UsageError(f"--{given[0]} is for data files; a TOML file has its own keys.")

    from pepd_pymoo.cli._compare_run import run

    with plain_errors():
        run(**options)
