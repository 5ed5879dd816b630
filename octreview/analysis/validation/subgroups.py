"""Any column of the label table divides the scans into subgroups. Numbers fall into bands, and dates into years."""

import bisect
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from octreview.analysis.validation.numbers import PLAIN, numbers_among
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.evaluation.table_rows import ScanName
from octreview.scans.fields import known_id

NOT_STATED, MIXED, THE_REST = "not stated", "mixed", "all others"
EACH = "each"  # after a column and a colon, in place of the edges of its bands
MOST_GROUPS = 40
MOST_EDGES = 4
FEWEST_NUMBERS_FOR_BANDS = 5
LARGEST_CODE = 12  # whole numbers up to this are grades or codes, and each is a group
MOSTLY = 0.8  # of a column's cells decide whether it holds numbers or dates
DATE = re.compile(r"((?:19|20)\d\d)[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/.]\w{1,3}[-/.]((?:19|20)\d\d)\b")
Cells = Mapping[ScanName, str]


@dataclass(frozen=True)
class Grouping:
    column: str
    group_of: Mapping[ScanName, str]  # a scan that it lacks is `NOT_STATED`
    groups: Sequence[str]  # in the order in which they are shown
    bands: Sequence[str] = ()  # those of them that are no text from the table

    def group_of_scans(self, scans: Sequence[Scan]) -> str:
        groups = {self.group_of.get((scan.path, scan.frame), NOT_STATED) for scan in scans}
        return groups.pop() if len(groups) == 1 else MIXED


def cells_of(scans: Sequence[Scan], values: Sequence[object]) -> dict[ScanName, str]:
    """Take one value for each scan as a column."""
    if len(values) != len(scans):
        raise UserError(f"A subgroup needs one value for each of the {len(scans):,} scans, not {len(values):,}.")
    texts = ("" if value is None else str(value) for value in values)
    return {(scan.path, scan.frame): text for scan, text in zip(scans, texts, strict=True) if text}


def grouping_of(column: str, cells: Cells, edges: str = "") -> Grouping:
    """`edges` are numbers with commas between them, or `EACH`. Without them, the cells decide."""
    stated = {name: text for name, text in cells.items() if _is_stated(text)}
    texts = list(stated.values())
    band_of: dict[str, str] = {}
    bands: list[str] = []
    if edges.lower() != EACH:
        band_of, bands = _bands(column, texts, edges)
    group_of = band_of | _categories([text for text in texts if text not in band_of])
    categories = sorted(set(group_of.values()) - {*bands, THE_REST, MIXED}, key=_natural_order)
    groups = [*bands, *categories, THE_REST, MIXED, NOT_STATED]
    return Grouping(column, {name: group_of[text] for name, text in stated.items()}, groups, bands)


def _is_stated(text: str) -> bool:
    """No patient is called `none` or `000`, but a treatment or a site may be."""
    return bool(known_id(text)) or text.lower() == "none" or text.isdecimal()


def _bands(column: str, texts: Sequence[str], edges: str) -> tuple[dict[str, str], list[str]]:
    """Return the band of each text that has one, and the bands in order."""
    numbers = numbers_among(column, texts)
    if edges and not numbers:
        raise UserError(f"The column {column} holds no numbers, so it cannot be cut at {edges}.")
    if edges or (_is_mostly(numbers, texts) and _wants_bands(set(numbers.values()))):
        cuts = _stated_edges(edges) if edges else _round_edges([numbers[text] for text in texts if text in numbers])
        names = _band_names(cuts)
        return {text: names[bisect.bisect_right(cuts, number)] for text, number in numbers.items()}, names
    years = {text: date[1] or date[2] for text in set(texts) if (date := DATE.match(text))}
    if _is_mostly(years, texts):
        return years, sorted(set(years.values()))
    return {}, []


def _is_mostly(some: Mapping[str, object], texts: Sequence[str]) -> bool:
    return bool(some) and sum(text in some for text in texts) >= MOSTLY * len(texts)


def _wants_bands(numbers: set[float]) -> bool:
    are_codes = all(number.is_integer() and 0 <= number <= LARGEST_CODE for number in numbers)
    return len(numbers) >= FEWEST_NUMBERS_FOR_BANDS and not are_codes


def _stated_edges(edges: str) -> list[float]:
    parts = [part.strip() for part in edges.split(",")]
    if not all(map(PLAIN.fullmatch, parts)) or len(parts) >= MOST_GROUPS:
        raise UserError(f"Give a few edges of bands as in age:50,70, or age:{EACH}; not {edges!r}.")
    return sorted(set(map(float, parts)))


def _round_edges(numbers: Sequence[float]) -> list[float]:
    """Cut the bulk of the numbers at round values. The outer bands are open, so that no edge gives away an extreme."""
    low, high = np.quantile(numbers, [0.1, 0.9]).tolist()
    if low == high:
        low, high = min(numbers), max(numbers)
    power = 10.0 ** math.floor(math.log10((high - low) / MOST_EDGES))
    for step in (power, 2 * power, 5 * power, 10 * power):
        multiples = range(math.floor(low / step) + 1, math.floor(high / step) + 1)
        if len(multiples) <= MOST_EDGES:
            break
    return [float(f"{multiple * step:.12g}") for multiple in multiples] or [high]


def _band_names(edges: Sequence[float]) -> list[str]:
    words = [f"{edge:.12g}" for edge in edges]
    between = [f"{low} to under {high}" for low, high in pairwise(words)]
    return [f"under {words[0]}", *between, f"{words[-1]} and over"]


def _categories(texts: Sequence[str]) -> dict[str, str]:
    """Texts that differ only in letter case or spaces are one group. The smallest groups beyond a limit are joined."""
    spellings: dict[str, str] = {}
    group_of = {text: spellings.setdefault(" ".join(text.casefold().split()), text) for text in dict.fromkeys(texts)}
    kept = {group for group, _ in Counter(group_of[text] for text in texts).most_common(MOST_GROUPS)}
    return {text: group if group in kept else THE_REST for text, group in group_of.items()}


def _natural_order(text: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold())
