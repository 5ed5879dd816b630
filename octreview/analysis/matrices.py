"""Confusion matrices by scan, by volume and by stage of the cascade."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from octreview.analysis.cohort import Cohort
from octreview.domain.classes import ABNORMAL, NORMAL, class_of
from octreview.domain.patient import group_key
from octreview.evaluation.metrics import Integers
from octreview.review.entry import Entry
from octreview.review.urgency import class_urgency

BY_SCAN, BY_VOLUME, STAGE_ONE, STAGE_TWO = "by scan", "by volume", "stage one", "stage two"


@dataclass(frozen=True)
class Matrix:
    classes: Sequence[str]
    cells: dict[tuple[str, str], list[Entry]]  # by (reference, call)
    unit: str = "scan"
    note: str = ""

    @property
    def counts(self) -> Integers:
        return np.array([[len(self.cells.get((row, call), ())) for call in self.classes] for row in self.classes])


def _cells(rows: Iterable[tuple[Entry, str, str]]) -> dict[tuple[str, str], list[Entry]]:
    cells = defaultdict(list)
    for entry, truth, call in rows:
        cells[truth, call].append(entry)
    return dict(cells)


def matrices(cohort: Cohort) -> dict[str, Matrix]:
    scored, classes = cohort.scored, list(cohort.scored.classes)
    rows = [
        (entry, classes[truth], classes[call])
        for entry, truth, call in zip(cohort.entries, scored.truth, scored.calls, strict=True)
    ]
    found = {BY_SCAN: Matrix(classes, _cells(rows))}
    if volumes := _volumes(cohort, rows):
        note = "Whole volumes with one label, called by their most urgent slice. A cell lists one slice of each."
        found[BY_VOLUME] = Matrix(classes, _cells(volumes), "volume", note)
    if cohort.question.card.staged and NORMAL in classes:
        two = (ABNORMAL, NORMAL)
        found[STAGE_ONE] = Matrix(
            two, _cells((entry, class_of(truth, two), class_of(call, two)) for entry, truth, call in rows)
        )
        diseases = [name for name in classes if name != NORMAL]
        calls = np.delete(scored.probabilities, classes.index(NORMAL), 1).argmax(1)
        diseased = (
            (entry, truth, diseases[call])
            for (entry, truth, _), call in zip(rows, calls, strict=True)
            if truth != NORMAL
        )
        found[STAGE_TWO] = Matrix(diseases, _cells(diseased), note="Diseased scans only, whatever stage one said.")
    return found


def _volumes(cohort: Cohort, rows: list[tuple[Entry, str, str]]) -> list[tuple[Entry, str, str]]:
    """A volume that is scored only in part could have its lesion in the rest, so it is left out."""
    sizes = Counter(group_key(entry.scan) for entry in cohort.question.everything if entry.scan.volume)
    slices = defaultdict(list)
    for row in rows:
        if row[0].scan.volume:
            slices[group_key(row[0].scan)].append(row)
    volumes = []
    for key, own in slices.items():
        if len(own) == sizes[key] > 1 and len({truth for _, truth, _ in own}) == 1:
            calls, model = Counter(call for *_, call in own), cohort.question.model
            volumes.append(
                min(own, key=lambda row: (class_urgency(row[2]), -calls[row[2]], -row[0].predictions[model].confidence))
            )
    return volumes
