"""Titled tables as Markdown and as LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import LATEX_ESCAPE_RULES, tabulate

from octreview.reports.figures import Rows

LATEX = str.maketrans(
    LATEX_ESCAPE_RULES | {"±": r"$\pm$", "×": r"$\times$", "–": "--", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)


@dataclass(frozen=True)
class Table:
    title: str
    rows: Rows
    note: str = ""
    names: int = 1  # how many columns hold words; the rest hold numbers

    def _drawn(self, cells: Rows, style: str) -> str:
        align = ["left"] * self.names + ["right"] * (len(cells[0]) - self.names)
        return tabulate(cells[1:], cells[0], style, colalign=align, disable_numparse=True)

    def markdown(self) -> str:
        cells = [list(map(_markdown_text, row)) for row in self.rows]
        return f"## {_markdown_text(self.title)}\n\n{self._drawn(cells, 'pipe')}\n\n{_markdown_text(self.note)}\n"

    def latex(self) -> str:
        cells = [[re.sub(r"(^|(?<= ))-(?=\d)", "$-$", cell.translate(LATEX)) for cell in row] for row in self.rows]
        grid = self._drawn(cells, "latex_raw").replace(r"\hline", r"\toprule", 1).replace(r"\hline", r"\midrule", 1)
        grid = grid.replace(r"\hline", r"\bottomrule")
        caption = f"{self.title}. {self.note}".translate(LATEX)
        return (
            f"\\begin{{table}}\n\\centering\n\\caption{{{caption}}}\n"
            f"\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n{grid}}}\n\\end{{table}}\n"
        )


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#])", r"\\\1", " ".join(text.split()))


def markdown(title: str, tables: Sequence[Table]) -> str:
    return "\n".join([f"# {_markdown_text(title)}\n", *(table.markdown() for table in tables)])


def latex(tables: Sequence[Table]) -> str:
    return "\n".join(["% Needs \\usepackage{booktabs, graphicx}.\n", *(table.latex() for table in tables)])
