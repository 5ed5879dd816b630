"""Bland–Altman plots are drawn as SVG, for the window and for a file alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import NamedTuple

from octreview.errors import UserError
from octreview.review.forms.agreement import QuestionAgreement
from octreview.support.storage import write_text
from octreview.support.text import joined

WIDTH, HEIGHT = 720, 280
LEFT, RIGHT, TOP, BOTTOM = 70, 600, 30, 232  # the edges of the axes
MOST_TICKS = 7


class Colours(NamedTuple):
    paper: str = "#ffffff"
    text: str = "#1e2229"
    grid: str = "#dde1e7"
    dots: str = "#0072b2"
    limits: str = "#b85000"


ON_PAPER = Colours()


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: int  # the pixel of `low`
    end: int

    @classmethod
    def around(cls, values: Sequence[float], start: int, end: int) -> "Axis":
        margin = 0.08 * (max(values) - min(values)) or 1
        return cls(min(values) - margin, max(values) + margin, start, end)

    def place(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[float]:
        least_step = (self.high - self.low) / MOST_TICKS
        power = 10 ** math.floor(math.log10(least_step))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least_step)
        return [number * step for number in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def write_plots(path: Path, rows: Sequence[QuestionAgreement]) -> None:
    if not rows:
        raise UserError("No two readers have given a number for the same scans, so there is nothing to plot.")
    write_text(path, plots_as_svg(rows))


def plots_as_svg(rows: Sequence[QuestionAgreement], colours: Colours = ON_PAPER) -> str:
    """Draw a plot for each of these comparisons of two readers' numbers, one under another."""
    height = HEIGHT * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"',
        f' font-family="sans-serif" font-size="12" fill="{colours.text}">',
        f'<rect width="{WIDTH}" height="{height}" fill="{colours.paper}"/>',
    ]
    for number, row in enumerate(rows):
        parts += [f'<g transform="translate(0 {number * HEIGHT})">', *_plot(row, colours), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _plot(row: QuestionAgreement, colours: Colours) -> list[str]:
    plot = row.differences
    assert plot
    across = Axis.around(plot.means, LEFT, RIGHT)
    up = Axis.around([0, *plot.differences, *(plot.limits or ())], BOTTOM, TOP)
    unit = f"({row.unit})" if row.unit else ""
    parts = [
        _text(LEFT, TOP - 12, f"{row.title}: {row.between}", "start"),
        _text((LEFT + RIGHT) / 2, BOTTOM + 36, joined("Mean of the two readers", unit), "middle"),
        f'<g transform="translate(20 {(TOP + BOTTOM) / 2}) rotate(-90)">',
        _text(0, 0, joined("First less second", unit), "middle"),
        "</g>",
    ]
    for tick in across.ticks:
        x = across.place(tick)
        parts.append(f'<path d="M{x} {TOP}V{BOTTOM}" stroke="{colours.grid}"/>')
        parts.append(_text(x, BOTTOM + 16, f"{tick:g}", "middle"))
    for tick in up.ticks:
        y = up.place(tick)
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="{colours.grid}"/>')
        parts.append(_text(LEFT - 6, y + 4, f"{tick:g}", "end"))
    levels = {"mean": plot.bias}
    if plot.limits and plot.limits[0] < plot.limits[1]:
        levels |= {"-1.96 SD": plot.limits[0], "+1.96 SD": plot.limits[1]}
    for name, level in levels.items():
        y = up.place(level)
        dashes = "none" if name == "mean" else "6 4"
        parts.append(f'<path d="M{LEFT} {y}H{RIGHT}" stroke="{colours.limits}" stroke-dasharray="{dashes}"/>')
        parts.append(_text(RIGHT + 6, y + 4, f"{name}: {level:+.3g}" if abs(level) < 100 else f"{name}: {level:+.0f}"))
    for mean, difference in zip(plot.means, plot.differences, strict=True):
        centre = f'cx="{across.place(mean)}" cy="{up.place(difference)}"'
        parts.append(f'<circle {centre} r="3.5" fill="{colours.dots}" fill-opacity="0.75"/>')
    return parts


def _text(x: float, y: float, words: str, anchor: str = "start") -> str:
    printable = "".join(filter(str.isprintable, words))
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(printable)}</text>'
