"""This gives a folder's entries at once, for the commands and the Python API, which keep no session."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from octreview.domain.scan import Scan
from octreview.review.entry import Entry
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.record import Record
from octreview.support.parallel import Progress

if TYPE_CHECKING:
    from octreview.inference.predictor import Predictor


def entries_with_history(book: GradeBook, scans: Sequence[Scan]) -> list[tuple[Entry, Sequence[Record]]]:
    return [
        (Entry(scan, found.digest, found.origin, found.work), found.history)
        for scan, found in zip(scans, book.look_up(scans), strict=True)
    ]


def entries_of(book: GradeBook, scans: Sequence[Scan]) -> list[Entry]:
    return [entry for entry, _ in entries_with_history(book, scans)]


def add_answers(book: GradeBook, entries: Sequence[Entry], predictor: "Predictor", progress: Progress) -> None:
    outcomes = predictor.predict_all(book.folder, [entry.scan for entry in entries], progress)
    for entry, outcome in zip(entries, outcomes, strict=True):
        entry.digest, entry.problem = outcome.digest, outcome.problem
        entry.set_answer(predictor.model.id, outcome.prediction)
