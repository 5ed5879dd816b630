"""These functions understand the patient, eye, date and spacing as headers and tables spell them."""

import datetime
import re
from typing import Any

from octreview.domain.geometry import Spacing
from octreview.domain.scan import Laterality

EYES = dict.fromkeys(("OD", "R", "RIGHT", "RE"), Laterality.RIGHT)
EYES |= dict.fromkeys(("OS", "L", "LEFT", "LE"), Laterality.LEFT)
# Anonymisers and spreadsheets leave these in place of a value. As an id, one would join different people.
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


def eye_of(text: object) -> Laterality:
    return EYES.get(str(text).strip().upper(), Laterality.UNKNOWN)


def known_id(value: object) -> str:
    text = "" if value is None else str(value).strip()
    return "" if text.lower() in PLACEHOLDERS or NO_ID.fullmatch(text) else text


def iso_date(text: str) -> datetime.date | None:
    """Return None unless it is a real date. Formats write a day up to 1900 where they have none."""
    try:
        date = datetime.date.fromisoformat(text)
    except ValueError:
        return None
    return date if date.year > 1900 else None


def millimetres(across: Any, down: Any) -> Spacing | None:
    try:
        spacing = Spacing(float(across), float(down))
    except (TypeError, ValueError):
        return None
    # No OCT pixel is a millimetre wide: converters write 1 where they do not know.
    return spacing if all(0 < each < 1 for each in spacing) else None
