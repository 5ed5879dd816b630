"""What a scan is."""

import datetime
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

NORMAL, ABNORMAL = "NORMAL", "ABNORMAL"
DEFAULT_CLASSES = ("CNV", "DME", "DRUSEN", NORMAL)
SCAN_COLUMNS = ("path", "frame", "patient", "label", "status")
DETAIL_COLUMNS = ("eye", "date", "volume", "spacing_across_mm", "spacing_down_mm")
STACK = "Array stack"  # a source whose frames need not belong to one eye
EYES = {"OD": "OD", "R": "OD", "RIGHT": "OD", "RE": "OD", "OS": "OS", "L": "OS", "LEFT": "OS", "LE": "OS"}
# What anonymisers and spreadsheets leave in place of a value. As an id it would make strangers one patient.
PLACEHOLDERS = {
    "unknown",
    "anonymous",
    "anonymized",
    "anonymised",
    "anon",
    "none",
    "null",
    "n/a",
    "na",
    "nan",
    "-",
    "?",
}
NO_ID = re.compile(r"#N/?[AV]|#[A-Z/0]+[!?]|0{3,}")  # Excel's errors, and a blanked id


@dataclass(frozen=True, slots=True)
class Scan:
    """One B-scan. An empty field is unknown."""

    path: str  # relative to the opened folder, with forward slashes
    frame: int = 0
    patient: str = ""
    label: str = ""  # the data set's, never a model's or a reader's
    source: str = ""  # the format or data set that it was recognised as
    volume: str = ""  # the same for all slices of one; empty for a lone scan
    eye: str = ""  # OD or OS
    date: str = ""  # of the visit
    spacing: tuple[float, float] | None = None  # millimetres a pixel: across, down
    problem: str = ""  # known without decoding

    def row(self, status: str) -> list[object]:
        """The cells under `SCAN_COLUMNS`."""
        return [self.path, self.frame, self.patient, self.label, status]

    def details(self) -> list[object]:
        """The cells under `DETAIL_COLUMNS`."""
        return [self.eye, self.date, self.volume, *(self.spacing or ("", ""))]


def eye_of(text: object) -> str:
    return EYES.get(str(text).strip().upper(), "")


def known_id(value: object) -> str:
    text = "" if value is None else str(value).strip()
    return "" if text.lower() in PLACEHOLDERS or NO_ID.fullmatch(text) else text


def same_patient(patient: str) -> str:
    """Alike for `p007` and `P7`, who may be one person. Where the question is a leak, it is safer to assume so."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", patient.casefold())


def iso_date(text: str) -> str:
    """Empty unless it is a real date. Days up to 1900 are what formats write for none."""
    try:
        date = datetime.date.fromisoformat(text)
    except ValueError:
        return ""
    return date.isoformat() if date.year > 1900 else ""


def millimetres(across: Any, down: Any) -> tuple[float, float] | None:
    try:
        spacing = float(across), float(down)
    except (TypeError, ValueError):
        return None
    # No OCT pixel is a millimetre wide: converters write 1 where they do not know.
    return spacing if all(0 < each < 1 for each in spacing) else None


def status_of(problem: str) -> str:
    return f"unreadable: {problem}" if problem else "ok"


def class_of(label: str, classes: Collection[str]) -> str:
    """The label itself, except that a model of just normal against abnormal takes every disease as abnormal."""
    return ABNORMAL if label not in ("", NORMAL) and len(classes) == 2 and {*classes} == {ABNORMAL, NORMAL} else label
