"""Options, types and error handling that several commands share."""

import atexit
import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import click

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

ignore_option = click.option(
    "--ignore",
    metavar="COLUMN",
    multiple=True,
    help="Leave out a column, such as an id. Repeat it for more.",
)
encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    default="auto",
    show_default=False,
    help="The text encoding, unless UTF-8, UTF-16 or Windows-1252.",
)


class GlobCommand(click.Command):
    """Lets an option take every file up to the next option, as a shell's glob gives them.

    Such an option has a metavar that ends in "...". `--apply a b` becomes `--apply a --apply b`.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        greedy = [param.opts[0] for param in self.params if str(param.metavar).endswith("...")]
        spread: list[str] = []
        option = ""
        for argument in args:
            if argument.startswith("-"):
                option = argument.partition("=")[0]
            elif option in greedy and spread[-1] != option:
                spread.append(option)
            spread.append(argument)
        return super().parse_args(ctx, spread)


class FiniteRange(click.FloatRange):
    """A range of numbers without NaN and infinity, which click lets through."""

    def convert(
        self, value: float, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the package's refusal of bad input into a message and exit status 1."""
    try:
        yield
    except ValueError as error:
        notes = getattr(error, "__notes__", [])  # They name a user's function that failed.
        raise click.ClickException(printable(" ".join([str(error), *notes]))) from None


@contextmanager
def quick_start() -> Iterator[None]:
    """Load numba early and collect garbage rarely, which saves a third of a short command."""
    # Imports create many objects but no garbage, so collections find nothing, even at the exit.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        # Import numba while the call stack is shallow. Deep in a chain of imports, its recursion
        # keeps crossing the end of a block of CPython's frame stack, which maps and unmaps memory.
        import_module("numba")
        yield
    finally:
        gc.set_threshold(*thresholds)


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey instead of showing."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
