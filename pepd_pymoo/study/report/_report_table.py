"""A table of text, which is written both into the page and as LaTeX."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from pepd_pymoo.study.report._measures import p_text
from pepd_pymoo.study.report._statistics import ALPHA

T = TypeVar("T")
_COMMANDS = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
}
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"\\{command}{{}}" for character, command in _COMMANDS.items()}
    # The objective's weights turn up in names, and pdfLaTeX knows no Greek text.
    | {"μ": r"$\mu$", "λ": r"$\lambda$"}
    | {"\N{MINUS SIGN}": "$-$", "≈": r"$\approx$"}
    # After the \\ that ends a row, these would be read as its options.
    | {"[": "{[}", "*": "{*}"}
)


@dataclass(frozen=True)
class Cell:
    text: str
    spread: str = ""
    bold: bool = False
    tone: str = ""  # "better" or "worse", which the page tints
    mark: str = ""  # the outcome of a test against the control


@dataclass(frozen=True)
class ReportTable:
    """Rows of cells. The first `n_labels` columns are words, and the others numbers.

    A row of one cell heads those below it. More than `width` columns of numbers go on in another
    block, so that no table is wider than a page.
    """

    stem: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    n_labels: int = 1
    width: int = 10
    n_summaries: int = 0  # the last rows, which a rule sets apart

    @property
    def path(self) -> str:
        return f"tables/{self.stem}.tex"

    def blocks(self) -> list["ReportTable"]:
        n_numbers = len(self.header) - self.n_labels
        step = math.ceil(n_numbers / math.ceil(n_numbers / self.width))

        def part(row: Sequence[T], start: int) -> list[T]:
            return [*row[: self.n_labels], *row[start : start + step]]

        return [
            replace(self, header=part(self.header, start), rows=[part(r, start) for r in self.rows])
            for start in range(self.n_labels, len(self.header), step)
        ]

    def latex(self) -> str:
        """Return a booktabs `tabular`, with the caption as a comment."""
        blocks = self.blocks()
        alignment = "l" * self.n_labels + "r" * (len(blocks[0].header) - self.n_labels)
        lines = [f"% {_escape(self.caption)}", rf"\begin{{tabular}}{{{alignment}}}"]
        for block in blocks:
            lines += [r"\toprule", _row([Cell(heading) for heading in block.header]), r"\midrule"]
            lines += [_row(row) if row[1:] else _heading(row[0], alignment) for row in block.rows]
            if self.n_summaries:
                lines.insert(-self.n_summaries, r"\midrule")
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def p_cell(p: float, counts: bool = True) -> Cell:
    return Cell(p_text(p), bold=counts and p < ALPHA)


def _heading(cell: Cell, alignment: str) -> str:
    text = rf"\emph{{{_escape(cell.text)}}}"
    return rf"\addlinespace\multicolumn{{{len(alignment)}}}{{l}}{{{text}}} \\"


def _row(cells: Sequence[Cell]) -> str:
    texts = []
    for cell in cells:
        text = rf"\textbf{{{_escape(cell.text)}}}" if cell.bold else _escape(cell.text)
        spread = cell.spread and rf"$\pm$ {cell.spread}"
        texts.append(" ".join(filter(None, [text, spread, _escape(cell.mark)])))
    return " & ".join(texts) + r" \\"


def _escape(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX).replace("--", "-{}-")
