"""Each pair of readers is compared over all the scans of a folder that both have outlined."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from octreview.domain.outline import Drawing
from octreview.domain.scan import Scan
from octreview.review.drawing.comparison import Comparison
from octreview.review.drawing.store import drawing_of, drawn_records, read_parts, worked_entries
from octreview.review.project.grade_book import GradeBook

AGREEMENT_COLUMNS = ("reader", "other_reader", "figure", "of", "value", "scans", "scans_with_shared_start")


def outline_agreement(book: GradeBook, scans: Sequence[Scan]) -> list[list[object]]:
    """Return the rows under `AGREEMENT_COLUMNS`."""
    # Masks and lines are pooled apart, so that each figure counts only the scans that it rests on.
    masks: dict[tuple[str, str], Comparison] = defaultdict(Comparison)
    lines: dict[tuple[str, str], Comparison] = defaultdict(Comparison)
    for entry in worked_entries(book, scans):
        records = drawn_records(entry.work)
        readers = sorted({record.reader for record in records})
        parts = read_parts(book.project, records) if len(readers) > 1 else []
        for pair in combinations(readers, 2):
            one, other = (drawing_of(part for part in parts if part.provenance.reader == reader) for reader in pair)
            masks[pair].add(Drawing(mask=one.mask), Drawing(mask=other.mask))
            lines[pair].add(Drawing(lines=one.lines), Drawing(lines=other.lines), entry.scan.spacing)
    rows: list[list[object]] = []
    for pair in sorted(masks):
        rows += [[*pair, *row] for row in _rows(masks[pair]) + _rows(lines[pair])]
    return rows


def _rows(comparison: Comparison) -> list[list[object]]:
    counts = comparison.scans, comparison.shared_start
    distance = "mean_distance_um" if comparison.unit == "µm" else "mean_distance_px"
    rows: list[list[object]] = [["dice", name, round(dice, 4), *counts] for name, dice in comparison.dice.items()]
    rows += [[distance, line, round(apart, 2), *counts] for line, apart in comparison.distances.items()]
    return rows
