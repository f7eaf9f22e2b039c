"""A table of what each member costs."""

from collections.abc import Sequence
from os import PathLike

from pepd_pymoo._types import Floats
from pepd_pymoo.tables._numbers import read_non_negative
from pepd_pymoo.tables._table import Table
from pepd_pymoo.tables.predictions._files import match_names, member_name
from pepd_pymoo.tables.predictions._joining import check_ids


def read_costs(
    path: str | PathLike[str], names: Sequence[str], *, encoding: str = "auto"
) -> Floats:
    """Return the cost of each of the members `names`, from the columns "member" and "cost"."""
    table = Table(path, "cost", (), encoding)
    members = check_ids(table.column("member", "--costs"))
    costs = read_non_negative(table.column("cost", "--costs"), "cost")
    listed = [text if text in names else member_name(text) for text in members.texts]
    matches = match_names(table.path, names, listed, "member")
    return costs[[listed.index(match) for match in matches]]
