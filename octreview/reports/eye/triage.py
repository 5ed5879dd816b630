"""This gives whole series their verdicts, and writes the table that has a row for each."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from octreview.anatomy.signs import Signs
from octreview.domain.patient import Series
from octreview.domain.prediction import stated_not_macula
from octreview.domain.scan import Scan
from octreview.domain.verdict import Verdict
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.reports.eye.measurements import SERIES_COLUMNS, series_cells
from octreview.reports.eye.scan_details import answers_for, missing_weights_note
from octreview.review.drawing.store import Drawings
from octreview.review.entry import Entry
from octreview.review.measuring.folder_measurement import measure_for_verdict, series_of, signs_in
from octreview.review.triage.evidence import evidence_of
from octreview.review.triage.rule import verdict_on
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress
from octreview.support.tables import write_table

COLUMNS = (*SERIES_COLUMNS, "verdict", "urgency", "reason")


class Triage(NamedTuple):
    verdicts: list[tuple[Series, Verdict]]
    entries: dict[Scan, Entry]  # copies, with every model's answer
    remarks: list[str]  # on the models that could not run


def triage_entries(
    entries: Sequence[Entry],
    folder: ScanFolder,
    predictors: Sequence[Predictor],
    outliner: Outliner | None,
    progress: Progress,
    drawings: Drawings | None = None,
) -> Triage:
    """Run the models where their answers are not yet known. What its file calls no macular scan is not even decoded."""
    macular = [entry for entry in entries if not stated_not_macula(entry.scan)]
    answers = answers_for(macular, folder, predictors, progress)
    answered = {entry.scan: entry for entry in entries}
    for entry, by_model in answers.by_entry.items():
        answered[entry.scan] = entry.with_answers(by_model)
        answered[entry.scan].problem = answers.problems.get(entry, "")
    cards = {predictor.model.id: predictor.model.card for predictor in predictors}
    remarks = [missing_weights_note(cards.pop(model).name) for model in answers.without_weights]

    signs: dict[Series, Signs] = {}
    if outliner:
        in_order = list(series_of([entry.scan for entry in macular]))
        outcomes = outliner.predict_all(folder, [scan for series in in_order for scan in series.scans], progress)
        for series in in_order:
            of_series = list(islice(outcomes, len(series.scans)))
            signs[series] = signs_in(measure_for_verdict(folder, series, of_series, drawings))
            for outcome in of_series:
                answered[outcome.scan].problem = outcome.problem
    verdicts = []
    for series in series_of([entry.scan for entry in entries]):
        evidence = evidence_of([answered[scan] for scan in series.scans], cards, signs.get(series))
        verdicts.append((series, verdict_on(evidence)))
    return Triage(verdicts, answered, remarks)


def write_triage(path: Path, triage: Triage) -> None:
    """The most urgent series come first, and those that are equally urgent stay in the folder's order."""
    in_order = sorted(triage.verdicts, key=lambda pair: pair[1].urgency)
    rows = (
        [*series_cells(series), verdict.name, verdict.urgency.value, verdict.reason] for series, verdict in in_order
    )
    write_table(path, COLUMNS, rows)
