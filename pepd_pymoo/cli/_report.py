"""A front as JSON for programs, and as a table for people."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pepd_pymoo.cli._common import printable
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import Front

if TYPE_CHECKING:
    from pepd_pymoo.blending import Blend


@dataclass(frozen=True)
class Report:
    """What `pepd front` and `pepd blend` both print."""

    front: Front
    full_ensemble: Mapping[str, float]  # the scores of all members together
    pool: Pool
    held_out: Pool | None
    blend: "Blend | None" = None  # the pick, if the front is one of blends

    def json(self, **more: object) -> str:
        """Return the front and the full ensemble, followed by the entries `more`."""
        columns = self.front.columns()
        if self.blend:  # A blend lists its heaviest members first.
            members = [point.members for point in self.blend.points]
            columns["members"] = [list(each) for each in members]
            columns["weights"] = [list(each.values()) for each in members]
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        pick = {"pick": rows[self.blend.index]} if self.blend else {}
        report = pick | {"front": rows, "full_ensemble": self.full_ensemble} | more
        return json.dumps(report, indent=2, default=np.generic.item)

    def text(self, minimised: Sequence[str], scores: Sequence[str], *settings: str) -> str:
        """Return a table of the `scores`, below the labels of the objectives and any `settings`."""
        pool = self.pool
        task = "Regression" if pool.is_regression else f"Classes: {pool.n_classes:,}"
        *others, last = map(printable, minimised)
        *table, everyone = self._table(scores)
        lines = [
            f"Members: {pool.n_members:,}   Selection rows: {pool.n_samples:,}   {task}",
            f"Minimised: {', '.join(others)}, and {last}",
            *settings,
            "",
            *table,
            "",
            everyone,
            "",
        ]
        if self.blend:
            lines.append("* is the pick.")
        lines.append("The selection error is optimistic, because these rows chose the members.")
        if self.held_out is None:
            note = "Add --held-out FILE to score the front on rows that the search did not see."
        else:
            note = f"Held-out rows, which the search did not see: {self.held_out.n_samples:,}"
        return "\n".join([*lines, note])

    def _table(self, scores: Sequence[str]) -> list[str]:
        """Return a heading, a line for each subset, and one for the full ensemble."""
        columns = [self._column(name) for name in ("size", *scores) if name in self.front.scores]
        columns.append(self._members_column())
        if self.blend:
            stars = ["*" if row == self.blend.index else " " for row in range(len(self.front))]
            margins = [" ", *stars, " "]
            columns[0] = [" ".join(pair) for pair in zip(margins, columns[0], strict=True)]
        return ["  ".join(cells) for cells in zip(*columns, strict=True)]

    def _members_column(self) -> list[str]:
        if self.blend:
            blends = [_weighted_names(point.members) for point in self.blend.points]
            return ["members", *blends, "(all, weighted equally)"]
        subsets = [", ".join(map(_shown, names)) for names in self.front.columns()["members"]]
        return ["members", *subsets, "(the full ensemble)"]

    def _column(self, name: str) -> list[str]:
        values = [*self.front.scores[name], self.full_ensemble.get(name)]
        if name == "size":
            form = "d"
        elif name == "cost":
            form = ".4g"
        elif self.pool.is_regression:
            form = _five_digits([value for value in values if value is not None])
        else:
            form = ".5f" if self.blend else ".4f"  # Blends differ by less.
        cells = [_heading(name)]
        cells += ["" if value is None else format(value, form) for value in values]
        width = max(map(len, cells))
        return [cell.rjust(width) for cell in cells]


def _heading(score: str) -> str:
    """Return the heading of a score, which says what rows it was measured on."""
    if score in ("size", "cost", "diversity", "margin"):
        return score
    for prefix, rows in ("held_out_", "held-out"), ("cross_validated_", "cross-validated"):
        if score.startswith(prefix):
            return printable(f"{rows} {score.removeprefix(prefix)}")
    return printable(f"selection {score}")


def _weighted_names(weights: Mapping[str, float]) -> str:
    return ", ".join(f"{weight:.3f} {_shown(name)}" for name, weight in weights.items())


def _five_digits(scores: Sequence[float]) -> str:
    """Return a format that shows at least five significant digits of every score."""
    smallest = min(filter(None, map(abs, scores)), default=1)
    decimals = max(4 - math.floor(math.log10(smallest)), 0)
    return f".{decimals}f" if decimals < 10 else ".4e"


def _shown(name: str) -> str:
    """Quote a name that could pass for several, or that a terminal would not show as it is."""
    return name if name.isprintable() and not re.search(r"[,']|^\(", name) else repr(name)
