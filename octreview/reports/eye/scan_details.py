"""This tells how a scan was taken, and what the models and the readers have said about it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

from octreview.domain.acquisition import Acquisition
from octreview.domain.geometry import Spacing
from octreview.domain.patient import Series
from octreview.domain.prediction import ModelId, Prediction
from octreview.domain.scan import Scan
from octreview.inference.predictor import Predictor
from octreview.models.pretrained import WeightsNeeded
from octreview.review.entry import Entry
from octreview.review.marks import FINDINGS, Mark, read_mark
from octreview.review.project.record import NOTE
from octreview.scans.acquisition import read_acquisition
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress

ACQUISITION_COLUMNS = ("pattern", "slice_spacing_mm", "quality_db")


class DescribedMark(NamedTuple):
    mark: Mark
    words: str


class Answers(NamedTuple):
    by_entry: dict[Entry, dict[ModelId, Prediction]]
    without_weights: list[ModelId]  # the models that could not run
    problems: dict[Entry, str]  # of the scans that could not be read


def answers_for(
    entries: Sequence[Entry], folder: ScanFolder, predictors: Sequence[Predictor], progress: Progress
) -> Answers:
    """Return every model's answers. A slower model may not have come to these scans yet, and then runs now."""
    by_entry = {entry: entry.predictions | entry.declined for entry in entries}
    without_weights = []
    problems = {}
    for predictor in predictors:
        model = predictor.model.id
        waiting = [entry for entry in entries if model not in by_entry[entry]]
        try:
            outcomes = predictor.predict_all(folder, [entry.scan for entry in waiting], progress)
            for entry, outcome in zip(waiting, outcomes, strict=True):
                if outcome.prediction:
                    by_entry[entry][model] = outcome.prediction
                else:
                    problems[entry] = outcome.problem
        except WeightsNeeded:
            without_weights.append(model)
    return Answers(by_entry, without_weights, problems)


def acquisition_facts(series: Series, number: int, acquisition: Acquisition | None = None) -> list[str]:
    """Put into words what the file says of how the series' slice `number` was scanned."""
    facts = []
    if pattern := series.scans[number].pattern:
        facts.append(f"{pattern} scan")
    if series.is_volume and (gap := series.geometry.slice_spacing):
        facts.append(f"{1000 * gap:.0f} µm between slices")
    if acquisition and acquisition.quality_db and (quality := acquisition.quality_db[number]):
        facts.append(f"quality {quality:.0f} dB")
    return facts


def acquisition_cells(folder: ScanFolder, scans: Sequence[Scan]) -> dict[Scan, list[object]]:
    """Return each scan's cells under `ACQUISITION_COLUMNS`."""
    cells: dict[Scan, list[object]] = {}
    by_series = defaultdict(list)
    for scan in scans:
        cells[scan] = ["", "", ""]
        if scan.pattern:  # other files state neither, and are not opened again
            by_series[scan.volume or (scan.path, scan.frame)].append(scan)
    for slices in by_series.values():
        series = Series(tuple(slices))
        gap = series.geometry.slice_spacing
        qualities = read_acquisition(folder, series).quality_db
        for scan, quality in zip_longest(slices, qualities):
            cells[scan] = [scan.pattern.value, round(gap, 6) if gap else "", round(quality, 1) if quality else ""]
    return cells


def missing_weights_note(model_name: str) -> str:
    return f"{model_name} is left out: its ImageNet weights have not been downloaded."


def free_text_of(entries: Sequence[Entry]) -> list[str]:
    """Return all that readers typed themselves, any of which could name a patient."""
    notes = [record.value for entry in entries for record in entry.work.standing(NOTE)]
    findings = [read_mark(record.value).finding for entry in entries for record in entry.work.marks]
    return [text for text in dict.fromkeys(notes + findings) if text and text not in FINDINGS]


def described_marks(entry: Entry, free_text: Collection[str], spacing: Spacing | None) -> list[DescribedMark]:
    """Put each mark into words. A finding that a reader typed is named only if it is among `free_text`."""
    described = []
    for record in entry.work.marks:
        mark = read_mark(record.value)
        may_show = not mark.finding or mark.finding in FINDINGS or mark.finding in free_text
        caption = mark.caption(spacing) if may_show else "a finding"
        described.append(DescribedMark(mark, f"{caption} ({record.reader})"))
    return described
