"""Reports as blocks of HTML, which become one self-contained page or a PDF."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from octreview.errors import UserError
from octreview.inference.predictor import Predictor
from octreview.reports.error_report import Case, ErrorReport
from octreview.reports.figures import NOT_A_DEVICE, Rows, probability
from octreview.reports.pictures import Picture, picture
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, watched
from octreview.support.storage import check_destination, read_text, replacing, shipped_folder

PAGE_SUFFIXES = (".pdf", ".html")


@cache
def blocks() -> Any:
    """The template's macros. They keep to the HTML that Qt's rich text knows, so that one template serves both."""
    return jinja2.Template(read_text(shipped_folder("resources") / "report.html"), autoescape=True).module


def write_pages(path: Path, title: str, first: str, rest: Iterable[str]) -> None:
    """`first` has a page to itself."""
    with replacing(check_destination(path, PAGE_SUFFIXES)) as draft:
        if path.suffix.lower() == ".pdf":
            try:
                from octreview.reports.pdf import write_pdf
            except ImportError as error:
                raise UserError(f"A PDF needs Qt, which cannot be loaded ({error}). Write .html instead.") from error
            write_pdf(draft, title, str(blocks().style()), first, rest)
            return
        with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(blocks().opening(title) + first)
            file.writelines(rest)
            file.write(blocks().closing(NOT_A_DEVICE))


def write_error_pages(
    path: Path, report: ErrorReport, folder: ScanFolder, predictor: Predictor, progress: Progress
) -> None:
    pictured = report.cases[: report.choices.most_pictured]

    def cases() -> Iterator[str]:
        for number, case in enumerate(watched(pictured, "Drawing cases", len(pictured), progress), 1):
            pictures = _pictures(case, report, folder, predictor)
            yield blocks().case(number, case, report.cohort.question.noun, pictures, _probabilities(case, report))

    write_pages(path, report.title, blocks().first_page(report, len(pictured)), cases())


def _pictures(case: Case, report: ErrorReport, folder: ScanFolder, predictor: Predictor) -> list[Picture]:
    reading, card = folder.read(case.entry.scan), predictor.model.card
    if reading.pixels is None or reading.digest != case.entry.digest:
        return []
    pictures, call = (
        [picture(reading, [mark for mark, _ in case.marks])],
        case.entry.call(report.cohort.question.model),
    )
    with suppress(UserError):  # a network with no feature maps
        maps = predictor.activation(reading)
        pictures.append(picture(reading, overlay=(maps[card.classes.index(call)], call)))
    return pictures


def _probabilities(case: Case, report: ErrorReport) -> Rows:
    cards = report.cohort.question.cards
    classes: Sequence[str] = list(dict.fromkeys(name for model in case.answers for name in cards[model].classes))
    rows = [["Model", "Call", *classes, "Expert path"]]
    for model in filter(case.answers.__contains__, cards):
        answer = case.answers[model]
        own = dict(zip(cards[model].classes, answer.probabilities, strict=True)) if answer.call else {}
        rows.append(
            [
                cards[model].name,
                answer.verdict,
                *(probability(own[name]) if name in own else "" for name in classes),
                answer.experts,
            ]
        )
    return rows
