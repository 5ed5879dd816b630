"""This module writes titled tables as Markdown and as LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import LATEX_ESCAPE_RULES, tabulate

from octreview.reports.figures import Rows

LATEX_ESCAPES = str.maketrans(
    LATEX_ESCAPE_RULES | {"±": r"$\pm$", "×": r"$\times$", "–": "--", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)
MINUS_SIGN = re.compile(r"(^|(?<= ))-(?=\d)")


@dataclass(frozen=True)
class Table:
    title: str
    rows: Rows
    note: str = ""
    text_columns: int = 1  # the columns after these hold numbers

    def _format(self, cells: Rows, style: str) -> str:
        align = ["left"] * self.text_columns + ["right"] * (len(cells[0]) - self.text_columns)
        return tabulate(cells[1:], cells[0], style, colalign=align, disable_numparse=True)

    def markdown(self) -> str:
        cells = [list(map(_markdown_text, row)) for row in self.rows]
        return f"## {_markdown_text(self.title)}\n\n{self._format(cells, 'pipe')}\n\n{_markdown_text(self.note)}\n"

    def latex(self) -> str:
        cells = [list(map(_latex_text, row)) for row in self.rows]
        grid = self._format(cells, "latex_raw")
        for rule in (r"\toprule", r"\midrule", r"\bottomrule"):
            grid = grid.replace(r"\hline", rule, 1)
        caption = f"{self.title}. {self.note}".translate(LATEX_ESCAPES)
        return (
            f"\\begin{{table}}\n\\centering\n\\caption{{{caption}}}\n"
            f"\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n{grid}}}\n\\end{{table}}\n"
        )


def _latex_text(text: str) -> str:
    return MINUS_SIGN.sub("$-$", text.translate(LATEX_ESCAPES))


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#])", r"\\\1", " ".join(text.split()))


def markdown(title: str, tables: Sequence[Table]) -> str:
    return "\n".join([f"# {_markdown_text(title)}\n", *(table.markdown() for table in tables)])


def latex(tables: Sequence[Table]) -> str:
    return "\n".join(["% Needs \\usepackage{booktabs, graphicx}.\n", *(table.latex() for table in tables)])
