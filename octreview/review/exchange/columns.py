"""Exporting and merging share these names, which docs/readers.md explains."""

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
)
READER, ADJUDICATOR = "reader", "adjudicator"


def topic_name(topic: Topic) -> str:
    """Name the topic as the column `revisions` does."""
    if topic.kind == Kind.MARK:
        return f"mark {topic.item}"
    return {GRADE: "grade", ADJUDICATION: "grade", FLAG: "flag", NOTE: "note"}[topic]


def blinded_path(scan: Scan) -> str:
    """It hides the scan's name from a blinded reader, but still tells identical files apart."""
    return "blinded-" + hashlib.sha256(storable(scan.path).encode()).hexdigest()[:12]
