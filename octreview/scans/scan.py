"""What a scan is."""

from collections.abc import Collection
from dataclasses import dataclass

NORMAL, ABNORMAL = "NORMAL", "ABNORMAL"
DEFAULT_CLASSES = ("CNV", "DME", "DRUSEN", NORMAL)
SCAN_COLUMNS = ("path", "frame", "patient", "label", "status")


@dataclass(frozen=True, slots=True)
class Scan:
    """One B-scan. An empty patient or label is unknown."""

    path: str  # relative to the opened folder, with forward slashes
    frame: int = 0
    patient: str = ""
    label: str = ""  # the data set's, never a model's or a reader's

    def row(self, status: str) -> list[object]:
        """The cells under `SCAN_COLUMNS`."""
        return [self.path, self.frame, self.patient, self.label, status]


def status_of(problem: str) -> str:
    return f"unreadable: {problem}" if problem else "ok"


def class_of(label: str, classes: Collection[str]) -> str:
    """The label itself, except that a model of just normal against abnormal takes every disease as abnormal."""
    return ABNORMAL if label not in ("", NORMAL) and len(classes) == 2 and {*classes} == {ABNORMAL, NORMAL} else label
