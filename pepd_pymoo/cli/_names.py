"""Options that take a name from one of the package's tables, or the path to a user's measure."""

from functools import cached_property
from importlib import import_module
from pathlib import Path

import click

from pepd_pymoo._import_path import import_object
from pepd_pymoo.cli._common import printable, quick_start


class Name(click.ParamType):
    """A key in some of a subpackage's tables. They load on first use, since they import numba."""

    name = "name"

    def __init__(self, subpackage: str, *tables: str) -> None:
        self.subpackage = subpackage
        self.tables = tables

    @cached_property
    def choices(self) -> list[str]:
        with quick_start():
            module = import_module(f"pepd_pymoo.{self.subpackage}")
        names = (name for table in self.tables for name in getattr(module, table))
        return [name for name in names if name != "cost"]  # `pepd front` reads no costs.

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> object:
        return click.Choice(self.choices, case_sensitive=False).convert(value, param, ctx)


class MeasureName(Name):
    """The name of one of our measures, or the import path of a user's."""

    def __init__(self, *tables: str) -> None:
        super().__init__("objectives", *tables)

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> object:
        if ":" not in value:
            return super().convert(value, param, ctx)
        from pepd_pymoo.objectives import GramError, Metric, Pairwise

        try:
            measure = import_object(value, Path())
        except ValueError as error:
            self.fail(printable(f"{value} cannot be loaded. {error}"), param, ctx)
        if not (callable(measure) or isinstance(measure, Pairwise | Metric | GramError)):
            expected = "must be a Pairwise, a Metric or a function"
            self.fail(printable(f"{value} {expected}; got {type(measure).__name__}."), param, ctx)
        return measure


class MeasureNames(MeasureName):
    """Two to four measures, separated by commas or spaces."""

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> object:
        separator = "," if "," in value else None
        parts = [part.strip() for part in value.split(separator) if part]
        if not 2 <= len(parts) <= 4 or len(set(parts)) < len(parts):
            self.fail("Give two to four different names, as in error,diversity,size.", param, ctx)
        return [MeasureName.convert(self, part, param, ctx) for part in parts]


class NameOption(click.Option):
    """An option whose help text lists the accepted names in place of "{names}"."""

    type: Name

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        names = ", ".join(self.type.choices).lower()
        if isinstance(self.type, MeasureName):
            names += ", or your own as file.py:name or module:name"
        record = super().get_help_record(ctx)
        if record is None:
            return None
        usage, description = record
        return usage, description.replace("{names}", names)
