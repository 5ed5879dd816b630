"""This module writes an error report as PDF or HTML, with pictures of its cases."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from octreview.domain.outline import LESION_NAMES, LINES, Lesion
from octreview.errors import UserError
from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.reports.colours import LESION_COLOURS, LINE_COLOURS, LINE_NAMES
from octreview.reports.errors.report import Case, ErrorReport
from octreview.reports.figures import Rows, probability
from octreview.reports.pages import macros, write_pages
from octreview.reports.pictures import Picture, picture
from octreview.review.drawing.store import Drawings
from octreview.review.measuring.folder_measurement import checked_outline
from octreview.scans.folder import Reading, ScanFolder
from octreview.support.parallel import Progress, watched
from octreview.support.text import listed


class Outlined(NamedTuple):
    """It is what a report shows of one case's outline."""

    picture: Picture | None
    author: str
    legend: list[tuple[str, str]]  # names with their colours
    warning: str


def write_error_pages(
    path: Path,
    report: ErrorReport,
    folder: ScanFolder,
    predictor: Predictor,
    progress: Progress,
    outliner: Outliner | None,
    drawings: Drawings,
) -> None:
    """`predictor` runs the judged model, for the overlays."""
    pictured = report.cases[: report.most_pictured]

    def blocks() -> Iterator[str]:
        yield from map(macros().section, report.judged)
        for number, case in enumerate(watched(pictured, "Drawing cases", len(pictured), progress), 1):
            reading = folder.read(case.entry.scan)
            is_unchanged = reading.pixels is not None and reading.digest == case.entry.digest
            scan = overlay = outlined = None
            if is_unchanged:
                scan = picture(reading, [described.mark for described in case.marks])
                overlay = _overlay(case, reading, predictor)
                outlined = _outlined(case, reading, folder, outliner, drawings) if outliner else None
            yield macros().case(number, case, report.noun, scan, overlay, outlined, _probability_table(case, report))

    write_pages(path, report.title, blocks(), cover=macros().cover(report, len(pictured)))


def _overlay(case: Case, reading: Reading, predictor: Predictor) -> Picture | None:
    call = case.entry.call(predictor.model.id)
    if call:  # another disease has no overlay
        with suppress(UserError):  # nor has a network with no feature maps, or a predictions file
            class_map = predictor.activation(reading)[predictor.model.card.classes.index(call)]
            return picture(reading, overlay=(class_map, call))
    return None


def _outlined(case: Case, reading: Reading, folder: ScanFolder, outliner: Outliner, drawings: Drawings) -> Outlined:
    outline = checked_outline(folder, case.series, case.entry.scan, outliner, drawings)
    if outline is None:
        return Outlined(None, "", [], "The segmenter gives this scan no outline.")
    legend = [(LINE_NAMES[line], LINE_COLOURS[line]) for line in LINES]
    legend += [(LESION_NAMES[lesion], LESION_COLOURS[lesion]) for lesion in Lesion if lesion in outline.mask]
    author = "Outlined by a model"
    if readers := sorted({outline.lines_by, outline.mask_by} - {""}):
        author = f"Outlines as corrected by {listed(readers)}"
    warning = "Its lines are in doubt." if outline.in_doubt else ""
    return Outlined(picture(reading, outline=outline), author, legend, warning)


def _probability_table(case: Case, report: ErrorReport) -> Rows:
    models = [model for model in report.models if model.id in case.answers]
    classes = list(dict.fromkeys(name for model in models for name in model.classes))
    rows = [["Model", "Call", *classes, "Expert path"]]
    for model in models:
        answer = case.answers[model.id]
        cells = dict.fromkeys(classes, "")
        if answer.call or answer.is_other_disease:
            cells.update(zip(model.classes, map(probability, answer.probabilities), strict=True))
        rows.append([model.name, answer.verdict, *cells.values(), answer.experts])
    return rows
