"""This saves a judgement where no window is open."""

from dataclasses import replace

from octreview.analysis.cohort import Question
from octreview.analysis.judging.judgement import Judgement, topic_of, why_not_judged
from octreview.errors import UserError
from octreview.review.entry import Entry
from octreview.review.project.contents import learn_pixels
from octreview.review.project.grade_book import GradeBook, blank_record
from octreview.review.project.readers import known_spelling
from octreview.review.project.record import NOTE, SIGN_OFF


def save_judgement(
    book: GradeBook, question: Question, entry: Entry, judgement: Judgement | None, reader: str, note: str = ""
) -> None:
    """None takes the reader's judgement back. A note takes the place of the reader's note on that scan."""
    reader = known_spelling(reader, book.project.readers())
    if not reader:
        raise UserError("A judgement needs the name of its reader.")
    if judgement and (reason := why_not_judged(judgement, question, entry)):
        raise UserError(reason)
    values = {topic_of(question, entry): judgement.value if judgement else ""}
    if note.strip():
        if entry.work.value(reader, SIGN_OFF):
            raise UserError(f"{reader} has signed this visit, so their note on it cannot change.")
        values[NOTE] = note.strip()
    (reading,) = book.folder.identify([entry.scan], book.cache)
    if reading.digest != entry.digest:
        raise UserError(f"{entry.title} has changed or gone since it was classified.")
    blank = blank_record(book.root, entry.scan, reading.digest, reading.size, entry.origin, reader)
    call = entry.call(question.model)
    shown = ((question.card.name, call),) if call else ()
    records = [
        replace(blank, topic=topic, value=value, shown=shown, pixels=entry.work.pixels)
        for topic, value in values.items()
        if value != entry.work.value(reader, topic)
    ]
    if records:
        book.project.add(*records)
        entry.origin, entry.work = blank.origin, entry.work.after(records)
        learn_pixels(book.project, book.cache, [(book.root / entry.scan.path, reading.digest, entry.scan.frame)])
