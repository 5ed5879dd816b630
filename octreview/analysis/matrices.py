"""This module counts confusion matrices by scan, by volume and by stage of the cascade."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from octreview.analysis.cohort import LEFT_OUT_NOT_MACULA, Cohort, probabilities_of
from octreview.analysis.eyes import call_on_series
from octreview.domain.classes import ABNORMAL, NORMAL, class_of
from octreview.domain.patient import group_key
from octreview.domain.prediction import OTHER_DISEASE, UNFAMILIAR
from octreview.evaluation.metrics import Integers
from octreview.review.entry import Entry

BY_SCAN, EVERY_LABEL, BY_VOLUME = "by scan", "every label", "by volume"
STAGE_ONE, STAGE_TWO = "stage one", "stage two"
MOST_OTHER_LABELS = 12
FURTHER_LABELS = "further labels"  # the row of those beyond that number


class Tallied(NamedTuple):
    """It is one scan, or the scan that stands for a volume or an eye, with its row and its column."""

    entry: Entry
    truth: str
    call: str


@dataclass(frozen=True)
class Matrix:
    classes: Sequence[str]
    cells: dict[tuple[str, str], list[Entry]]  # by (reference, call)
    unit: str = "scan"
    note: str = ""

    @classmethod
    def of(cls, classes: Sequence[str], tallied: Sequence[Tallied], unit: str = "scan", note: str = "") -> "Matrix":
        other_labels = Counter(truth for _, truth, _ in tallied if truth not in classes)
        rows = {*classes, *(label for label, _ in other_labels.most_common(MOST_OTHER_LABELS))}
        cells = defaultdict(list)
        for entry, truth, call in tallied:
            cells[truth if truth in rows else FURTHER_LABELS, call].append(entry)
        return cls(classes, dict(cells), unit, note)

    @cached_property
    def labels(self) -> list[str]:
        """The rows are the classes, and then any labels that the model lacks."""
        return [*self.classes, *sorted({truth for truth, _ in self.cells} - set(self.classes))]

    @property
    def columns(self) -> list[str]:
        return [*self.classes, OTHER_DISEASE, UNFAMILIAR]

    @property
    def full_counts(self) -> Integers:
        """This has all `labels` and `columns`."""
        return np.array([[len(self.cells.get((truth, call), ())) for call in self.columns] for truth in self.labels])

    @property
    def counts(self) -> Integers:
        """This is the part that figures rest on, without the unfamiliar scans and the labels that the model lacks."""
        return self.full_counts[: len(self.classes), :-1]


def matrices(cohort: Cohort) -> dict[str, Matrix]:
    """Return each matrix that the cohort and its model allow, by name."""
    classes = list(cohort.scored.classes)
    every_label = _tallied(cohort)
    scans = [scan for scan in every_label if scan.truth in classes]
    found = {BY_SCAN: Matrix.of(classes, scans)}
    if len(every_label) > len(scans):
        note = "Labels that the model lacks are not in the figures."
        found[EVERY_LABEL] = Matrix.of(classes, every_label, note=note)
    if volumes := _whole_volumes(cohort, scans):
        found[BY_VOLUME] = _by_volume(cohort, volumes)
    if cohort.question.card.staged and NORMAL in classes:
        found[STAGE_ONE] = _stage_one(scans)
        found[STAGE_TWO] = _stage_two(cohort, scans)
    return found


def matrix_by_scan(cohort: Cohort, has_row: Callable[[str], bool]) -> Matrix:
    """`has_row` chooses among the labels that the model lacks."""
    classes = cohort.scored.classes
    return Matrix.of(classes, [scan for scan in _tallied(cohort) if scan.truth in classes or has_row(scan.truth)])


def _tallied(cohort: Cohort) -> list[Tallied]:
    question = cohort.question
    included = {*cohort.entries, *cohort.unscored}
    entries = [entry for entry in question.listed if entry in included]
    return [Tallied(entry, question.truth_of(entry), question.call_of(entry)) for entry in entries]


def _by_volume(cohort: Cohort, volumes: Iterable[list[Tallied]]) -> Matrix:
    tallied = []
    for slices in volumes:
        call, entry = call_on_series(cohort.question, [scan.entry for scan in slices])
        tallied.append(Tallied(entry, slices[0].truth, call))
    note = "Whole volumes with one label, by their verdict from this model alone. A cell lists one slice of each."
    return Matrix.of(cohort.scored.classes, tallied, "volume", note)


def _stage_one(scans: list[Tallied]) -> Matrix:
    classes = (ABNORMAL, NORMAL)
    coarse = [
        Tallied(entry, class_of(truth, classes), call if call == UNFAMILIAR else class_of(call, classes))
        for entry, truth, call in scans
    ]
    return Matrix.of(classes, coarse, note="Another disease counts as abnormal.")


def _stage_two(cohort: Cohort, scans: list[Tallied]) -> Matrix:
    classes = cohort.scored.classes
    diseases = [name for name in classes if name != NORMAL]
    diseased = [scan for scan in scans if scan.truth != NORMAL]
    probabilities = probabilities_of(cohort.question, [scan.entry for scan in diseased])
    likeliest = np.delete(probabilities, classes.index(NORMAL), 1).argmax(1)
    called = [
        scan._replace(call=diseases[disease]) if scan.call in classes else scan
        for scan, disease in zip(diseased, likeliest, strict=True)
    ]
    return Matrix.of(diseases, called, note="Diseased scans only, whatever stage one said.")


def _whole_volumes(cohort: Cohort, scans: list[Tallied]) -> list[list[Tallied]]:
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
