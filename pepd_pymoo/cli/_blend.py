"""The options of `pepd blend`."""

from typing import Any

import click

from pepd_pymoo.cli._common import (
    INPUT_FILE,
    FiniteRange,
    GlobCommand,
    plain_errors,
    quick_start,
)
from pepd_pymoo.cli._inputs import FILE_OR_FOLDER, Inputs, takes_inputs
from pepd_pymoo.cli._names import MeasureName, NameOption
from pepd_pymoo.cli._outputs import OutputFile, json_option, plot_option


@click.command(cls=GlobCommand)
@takes_inputs
@click.option(
    "--error",
    cls=NameOption,
    type=MeasureName("ERRORS"),
    help="One of {names}.  "
    "[default: log_loss for probabilities, brier for labels, squared for regression]",
)
@click.option("--max-size", metavar="K", type=click.IntRange(1), help="The most members to blend.")
@click.option("--costs", type=INPUT_FILE, help="A table with the columns member and cost.")
@click.option("--max-cost", metavar="C", type=FiniteRange(0), help="The most a blend may cost.")
@click.option(
    "--apply",
    metavar="PATH...",
    multiple=True,
    type=FILE_OR_FOLDER,
    help="The same members' predictions for the test rows.",
)
@click.option(
    "--out", type=OutputFile(".csv", ".npy"), help="Where their blend goes, as .csv or .npy."
)
@click.option("--no-check", is_flag=True, help="Use members that look reversed, leaked or scaled.")
@json_option
@plot_option
def blend(inputs: Inputs, **options: Any) -> None:
    """Find the best weighted blend of each size, pick one, and apply it.

    PREDICTIONS is a table with a column for each member, or a folder or list of files, one for
    each (CSV, Parquet or .npy).

    They hold out-of-fold or validation predictions.

    \b
    Example:
      pepd blend oof/ --labels train.csv --target y --id id --apply test/ --out submission.csv
    """
    if bool(options["apply"]) != bool(options["out"]):
        raise click.UsageError("--apply and --out go together: the test rows, and their blend.")
    if options["max_cost"] is not None and not options["costs"]:
        raise click.UsageError("--max-cost needs --costs.")

    with quick_start(), plain_errors():
        from pepd_pymoo.cli._blend_run import run

        run(inputs, **options)
