"""This module counts confusion matrices by scan, by volume and by stage of the cascade."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from octreview.analysis.cohort import LEFT_OUT_NOT_MACULA, Cohort
from octreview.domain.classes import ABNORMAL, NORMAL, class_of
from octreview.domain.patient import group_key
from octreview.domain.prediction import ModelId
from octreview.domain.verdict import class_urgency
from octreview.evaluation.metrics import Integers
from octreview.review.entry import Entry

BY_SCAN, BY_VOLUME, STAGE_ONE, STAGE_TWO = "by scan", "by volume", "stage one", "stage two"


@dataclass(frozen=True)
class Matrix:
    classes: Sequence[str]
    cells: dict[tuple[str, str], list[Entry]]  # by (reference, call)
    unit: str = "scan"
    note: str = ""

    @property
    def counts(self) -> Integers:
        return np.array([[len(self.cells.get((truth, call), ())) for call in self.classes] for truth in self.classes])


class _ScoredScan(NamedTuple):
    entry: Entry
    truth: str
    call: str


def matrices(cohort: Cohort) -> dict[str, Matrix]:
    """Return each matrix that the cohort and its model allow, by name."""
    scored = cohort.scored
    classes = list(scored.classes)
    scans = [
        _ScoredScan(entry, classes[truth], classes[call])
        for entry, truth, call in zip(cohort.entries, scored.truth, scored.calls, strict=True)
    ]
    found = {BY_SCAN: Matrix(classes, _cells(scans))}
    if volumes := _whole_volumes(cohort, scans):
        note = "Whole volumes with one label, called by their most urgent slice. A cell lists one slice of each."
        deciding_slices = [_most_urgent(slices, cohort.question.model) for slices in volumes]
        found[BY_VOLUME] = Matrix(classes, _cells(deciding_slices), "volume", note)
    if cohort.question.card.staged and NORMAL in classes:
        found[STAGE_ONE] = _stage_one(scans)
        found[STAGE_TWO] = _stage_two(cohort, scans)
    return found


def _cells(scans: Iterable[_ScoredScan]) -> dict[tuple[str, str], list[Entry]]:
    cells = defaultdict(list)
    for entry, truth, call in scans:
        cells[truth, call].append(entry)
    return dict(cells)


def _stage_one(scans: list[_ScoredScan]) -> Matrix:
    classes = (ABNORMAL, NORMAL)
    coarse = [_ScoredScan(entry, class_of(truth, classes), class_of(call, classes)) for entry, truth, call in scans]
    return Matrix(classes, _cells(coarse))


def _stage_two(cohort: Cohort, scans: list[_ScoredScan]) -> Matrix:
    scored = cohort.scored
    diseases = [name for name in scored.classes if name != NORMAL]
    calls = np.delete(scored.probabilities, scored.classes.index(NORMAL), 1).argmax(1)
    diseased = [
        scan._replace(call=diseases[call]) for scan, call in zip(scans, calls, strict=True) if scan.truth != NORMAL
    ]
    return Matrix(diseases, _cells(diseased), note="Diseased scans only, whatever stage one said.")


def _whole_volumes(cohort: Cohort, scans: list[_ScoredScan]) -> list[list[_ScoredScan]]:
    """Return the slices of each volume with one label. One that is scored in part could have its lesion elsewhere.

    The slices through the optic disc are never scored, and are not missed.
    """
    sizes = Counter(group_key(entry.scan) for entry in cohort.question.everything if entry.scan.volume)
    sizes.subtract(group_key(entry.scan) for entry in cohort.left_out.get(LEFT_OUT_NOT_MACULA, []))
    by_volume = defaultdict(list)
    for scan in scans:
        if scan.entry.scan.volume:
            by_volume[group_key(scan.entry.scan)].append(scan)
    whole = [slices for key, slices in by_volume.items() if len(slices) > 1 and len(slices) == sizes[key]]
    return [slices for slices in whole if len({scan.truth for scan in slices}) == 1]


def _most_urgent(slices: list[_ScoredScan], model: ModelId) -> _ScoredScan:
    """Among calls that are equally urgent, the most frequent wins, and then the surest."""
    frequency = Counter(scan.call for scan in slices)

    def rank(scan: _ScoredScan) -> tuple[int, int, float]:
        return class_urgency(scan.call), -frequency[scan.call], -scan.entry.predictions[model].confidence

    return min(slices, key=rank)
