"""A reader ends a visit with a conclusion, a comment and a signature."""

from collections.abc import Iterable

from octreview.domain.scan import Laterality
from octreview.domain.verdict import class_urgency
from octreview.domain.vocabulary import UNGRADABLE
from octreview.review.entry import Entry
from octreview.review.project.record import DIAGNOSIS, Kind, Record, Scope, Topic

COMMENT = Topic(Kind.NOTE, scope=Scope.VISIT)
KEY_SLICE = Topic(Kind.KEY_SLICE)
EYE_NAMES = {
    Laterality.RIGHT: "Right eye (OD)",
    Laterality.LEFT: "Left eye (OS)",
    Laterality.UNKNOWN: "Eye not recorded",
}


def gravest_grade(entries: Iterable[Entry], reader: str) -> str:
    """Return the most urgent class that a reader has given to any of these scans or to their series."""
    grades = {
        record.value
        for entry in entries
        for record in entry.work.of_kind(Kind.ANSWER)
        if record.reader == reader and record.topic.item == DIAGNOSIS
    }
    return min(grades, key=lambda name: (name == UNGRADABLE, class_urgency(name), name), default="")


def local_time(record: Record) -> str:
    return f"{record.moment.astimezone():%Y-%m-%d %H:%M}"
