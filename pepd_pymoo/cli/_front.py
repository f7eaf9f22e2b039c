"""The options of `pepd front`."""

from typing import Any

import click

from pepd_pymoo.cli._common import FiniteRange, plain_errors, quick_start
from pepd_pymoo.cli._inputs import Inputs, takes_inputs
from pepd_pymoo.cli._names import MeasureName, MeasureNames, Name, NameOption
from pepd_pymoo.cli._outputs import json_option, plot_option


@click.command(context_settings={"show_default": True})
@takes_inputs
@json_option
@plot_option
@click.option("--max-size", metavar="K", type=click.IntRange(1), help="The most members to keep.")
@click.option(
    "--objectives",
    metavar="NAME,...",
    cls=NameOption,
    type=MeasureNames("OBJECTIVES", "ERRORS", "MEASURES"),
    help="Two to four of {names}.  [default: g,size]",
)
@click.option(
    "--mu",
    metavar="WEIGHT",
    type=FiniteRange(0, 1),
    help="Minimise g = mu * error + (1 - mu) * diversity penalty.  "
    "[default: 1, or 0.5 with --diversity and no --objectives]",
)
@click.option(
    "--diversity",
    cls=NameOption,
    type=MeasureName("MEASURES"),
    help="One of {names}.  [default: disagreement, or ambiguity for regression]",
)
@click.option(
    "--error",
    cls=NameOption,
    type=MeasureName("ERRORS"),
    help="One of {names}.  [default: zero_one, or squared for regression]",
)
@click.option(
    "--algorithm",
    cls=NameOption,
    type=Name("algorithms", "SEARCHES"),
    default="possplus",
    help="One of {names}.",
)
@click.option(
    "--evaluations",
    metavar="N",
    type=click.IntRange(1),
    help="Score this many subsets instead of the algorithm's own budget.",
)
@click.option(
    "--seconds",
    metavar="S",
    type=FiniteRange(0, min_open=True),
    help="Search for this long instead; the result may then vary.",
)
@click.option("--seed", metavar="N", type=click.IntRange(0), default=1, help="The search's seed.")
def front(inputs: Inputs, **options: Any) -> None:
    """Find the best members of an ensemble for each size.

    PREDICTIONS is a table with a column for each member, or a folder or list of files, one for
    each (CSV, Parquet or .npy).

    They hold labels, probabilities or values, for rows that no member was trained on.

    For classifiers it minimises Brier's error and the fidelity penalty, unless you give --error,
    --diversity, --mu or --objectives. Only then do their defaults below apply. Without --held-out,
    it repeats the search in five folds to estimate the error.

    \b
    Example:
      pepd front votes.csv --target y --held-out test.csv --plot front.png
    """
    if options["evaluations"] and options["seconds"]:
        raise click.UsageError("Give --evaluations or --seconds, not both.")

    with quick_start(), plain_errors():
        from pepd_pymoo.cli._front_run import run

        run(inputs, **options)
