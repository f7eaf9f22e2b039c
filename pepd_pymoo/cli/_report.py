"""A front as JSON for programs, and as a table for people."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pepd_pymoo.cli._common import printable
from pepd_pymoo.pool import Pool
from pepd_pymoo.problems import Front


@dataclass(frozen=True)
class Report:
    """What `pepd front` and `pepd blend` both print."""

    front: Front
    full_ensemble: Mapping[str, float]  # the scores of all members together
    pool: Pool
    held_out: Pool | None
    pick: int | None = None

    def json(self, **more: object) -> str:
        rows = self._rows()
        pick = {} if self.pick is None else {"pick": rows[self.pick]}
        report = pick | {"front": rows, "full_ensemble": self.full_ensemble} | more
        return json.dumps(report, indent=2, default=np.generic.item)

    def text(self, minimised: Sequence[str], scores: Sequence[str], *settings: str) -> str:
        """Return a table of the `scores`, below the labels of the objectives and any `settings`."""
        pool, (*others, last) = self.pool, map(printable, minimised)
        task = "Regression" if pool.is_regression else f"Classes: {pool.n_classes:,}"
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
            *([] if self.pick is None else ["* is the pick."]),
            "The selection error is optimistic, because these rows chose the members.",
            "Add --held-out FILE to score the front on rows that the search did not see."
            if self.held_out is None
            else f"Held-out rows, which the search did not see: {self.held_out.n_samples:,}",
        ]
        return "\n".join(lines)

    def _rows(self) -> list[dict[str, Any]]:
        columns = self.front.columns()
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        for row in rows if self.front.weights is not None else ():
            pairs = zip(row["members"], row["weights"], strict=True)
            heaviest = dict(sorted(pairs, key=lambda pair: -pair[1]))
            row.update(members=list(heaviest), weights=list(heaviest.values()))
        return rows

    def _table(self, scores: Sequence[str]) -> list[str]:
        """Return a heading, a line for each subset, and one for the full ensemble."""
        columns = [self._column(name) for name in ("size", *scores) if name in self.front.scores]
        everyone = "(the full ensemble)" if self.pick is None else "(all, weighted equally)"
        columns.append(["members", *map(_members, self._rows()), everyone])
        lines = ["  ".join(cells) for cells in zip(*columns, strict=True)]
        if self.pick is None:
            return lines
        return [("* " if at == self.pick else "  ") + line for at, line in enumerate(lines, -1)]

    def _column(self, name: str) -> list[str]:
        values = [*self.front.scores[name], self.full_ensemble.get(name)]
        form = ".4f" if self.pick is None else ".5f"  # Blends differ by less.
        if self.pool.is_regression:
            form = _in_any_unit([value for value in values if value is not None])
        form = {"size": "d", "cost": ".4g"}.get(name, form)
        title = name if name in ("size", "cost", "diversity", "margin") else f"selection {name}"
        title = title.replace("selection held_out_", "held-out ")
        title = printable(title.replace("selection cross_validated_", "cross-validated "))
        cells = [title, *("" if value is None else format(value, form) for value in values)]
        width = max(map(len, cells))
        return [cell.rjust(width) for cell in cells]


def _members(row: Mapping[str, Any]) -> str:
    names = [_shown(name) for name in row["members"]]
    if "weights" in row:
        names = [f"{weight:.3f} {name}" for weight, name in zip(row["weights"], names, strict=True)]
    return ", ".join(names)


def _in_any_unit(scores: Sequence[float]) -> str:
    """Return a format that gives every score five digits, wherever they stand."""
    smallest = min(filter(None, map(abs, scores)), default=1)
    decimals = max(4 - math.floor(math.log10(smallest)), 0)
    return f".{decimals}f" if decimals < 10 else ".4e"


def _shown(name: str) -> str:
    """Quote a name that could pass for several, or that a terminal would not show as it is."""
    return name if name.isprintable() and not re.search(r"[,']|^\(", name) else repr(name)
