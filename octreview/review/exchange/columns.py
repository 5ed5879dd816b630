"""Exporting and merging share these names, which docs/readers.md and docs/forms.md explain."""

import hashlib

from octreview.domain.scan import Scan
from octreview.review.project.record import ADJUDICATION, FLAG, GRADE, NOTE, Kind, Topic
from octreview.support.storage import storable

GRADE_COLUMNS = (
    "path",
    "frame",
    "reader",
    "grade",
    "time",
    "patient",
    "label",
    "shown",
    "digest",
    "role",
    "blind",
    "worklist",
    "flag",
    "note",
    "marks",
    "annotated",
    "pixels",
    "revisions",
    "eye_grade",
    "more",
)
ANSWER_COLUMNS = (
    *("path", "frame", "patient", "eye", "date", "volume", "asked_of"),
    *("question", "answer", "unit", "reader", "role", "time", "blind"),
    *("text", "type", "question_id", "shown", "worklist", "proposed_by"),
    *("digest", "pixels", "exported"),
)
READER, ADJUDICATOR = "reader", "adjudicator"


def role_of(topic: Topic) -> str:
    return ADJUDICATOR if topic.kind == Kind.ADJUDICATION else READER


def has_own_column(topic: Topic) -> bool:
    """A record on any other topic goes into the column `more`."""
    return topic.kind == Kind.MARK or topic in (GRADE, ADJUDICATION, FLAG, NOTE)


def topic_name(topic: Topic) -> str:
    """Name the topic as the column `revisions` does."""
    if topic.kind == Kind.MARK:
        return f"mark {topic.item}"
    return {GRADE: "grade", ADJUDICATION: "grade", FLAG: "flag", NOTE: "note"}[topic]


def blinded_path(scan: Scan) -> str:
    """It hides the scan's name from a blinded reader, but still tells identical files apart."""
    return "blinded-" + hashlib.sha256(storable(scan.path).encode()).hexdigest()[:12]
