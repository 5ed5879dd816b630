"""This module writes an error report as PDF or HTML, with pictures of its cases."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from octreview.errors import UserError
from octreview.inference.predictor import Predictor
from octreview.reports.errors.report import Case, ErrorReport
from octreview.reports.figures import Rows, probability
from octreview.reports.pages import macros, write_pages
from octreview.reports.pictures import Picture, picture
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, watched


def write_error_pages(
    path: Path, report: ErrorReport, folder: ScanFolder, predictor: Predictor, progress: Progress
) -> None:
    """`predictor` runs the judged model, for the overlays."""
    pictured = report.cases[: report.most_pictured]

    def case_blocks() -> Iterator[str]:
        for number, case in enumerate(watched(pictured, "Drawing cases", len(pictured), progress), 1):
            pictures = _pictures(case, folder, predictor)
            yield macros().case(number, case, report.noun, pictures, _probability_table(case, report))

    write_pages(path, report.title, case_blocks(), cover=macros().cover(report, len(pictured)))


def _pictures(case: Case, folder: ScanFolder, predictor: Predictor) -> list[Picture]:
    """Return the scan with its marks and then with the overlay of its call, or nothing if the file has changed."""
    reading = folder.read(case.entry.scan)
    if reading.pixels is None or reading.digest != case.entry.digest:
        return []
    pictures = [picture(reading, [described.mark for described in case.marks])]
    call = case.entry.call(predictor.model.id)
    with suppress(UserError):  # a network with no feature maps
        class_map = predictor.activation(reading)[predictor.model.card.classes.index(call)]
        pictures.append(picture(reading, overlay=(class_map, call)))
    return pictures


def _probability_table(case: Case, report: ErrorReport) -> Rows:
    models = [model for model in report.models if model.id in case.answers]
    classes = list(dict.fromkeys(name for model in models for name in model.classes))
    rows = [["Model", "Call", *classes, "Expert path"]]
    for model in models:
        answer = case.answers[model.id]
        cells = dict.fromkeys(classes, "")
        if answer.call:
            cells.update(zip(model.classes, map(probability, answer.probabilities), strict=True))
        rows.append([model.name, answer.verdict, *cells.values(), answer.experts])
    return rows
