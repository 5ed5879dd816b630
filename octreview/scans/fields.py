"""These functions understand the patient, eye, date and spacing as headers and tables spell them."""

import datetime
import re
import unicodedata
from typing import Any

from octreview.domain.geometry import Position, Spacing
from octreview.domain.scan import Laterality

RIGHT_EYE = ("OD", "R", "RE", "RT", "RA", "RIGHT", "DEXTER", "RECHTS", "DROIT", "DERECHO", "DESTRO", "DIREITO")
LEFT_EYE = ("OS", "L", "LE", "LT", "LA", "LEFT", "SINISTER", "LINKS", "GAUCHE", "IZQUIERDO", "SINISTRO", "ESQUERDO")
EYES = {
    **dict.fromkeys(RIGHT_EYE, Laterality.RIGHT),
    **dict.fromkeys((*LEFT_EYE, "OG", "OI", "OE"), Laterality.LEFT),
}
WORDS_FOR_EYE = {"EYE", "OCULUS", "AUGE", "OEIL", "ŒIL", "OJO", "OCCHIO", "OLHO"}
# Anonymisers and spreadsheets leave these in place of a value. As an id, one would join different people.
PLACEHOLDERS = {
    *("unknown", "anonymous", "anonymized", "anonymised", "anon"),
    *("none", "null", "n/a", "na", "nan", "-", "?"),
}
FIRST_YEAR = 1901  # formats write an earlier day where they have none
LONGEST_MM = 100  # no localizer is so wide; formats write a huge number where they have none
OPTIC_DISC = re.compile(r"(?<![a-z])(?:dis[ck]|onh|optic nerve|papill[ae]|rnfl)(?![a-z])", re.IGNORECASE)
MACULA = re.compile(r"ma[ck]ul|fovea|wide|posterior pole", re.IGNORECASE)
NO_ID = re.compile(r"#N/?[AV]|#[A-Z/0]+[!?]|0{3,}")  # Excel's errors, and a blanked id


def eye_of(text: object) -> Laterality:
    """Understand `OD`, `O.D.`, `right eye`, `R (OD)` and the like. Every word must mean the same eye."""
    capitals = unicodedata.normalize("NFKC", str(text)).upper()  # East Asian keyboards type wide letters
    words = set(re.findall(r"[^\W_]+", capitals.replace(".", ""))) - WORDS_FOR_EYE
    eyes = {EYES.get(word, Laterality.UNKNOWN) for word in words}
    return eyes.pop() if len(eyes) == 1 else Laterality.UNKNOWN


def known_id(value: object) -> str:
    """Return the value as text, which is empty if it only holds the place of one."""
    text = "" if value is None else str(value).strip()
    return "" if text.lower() in PLACEHOLDERS or NO_ID.fullmatch(text) else text


def iso_date(text: str) -> datetime.date | None:
    """Return None unless it is a real date."""
    try:
        date = datetime.date.fromisoformat(text)
    except ValueError:
        return None
    return date if date.year >= FIRST_YEAR else None


def millimetres(across: Any, down: Any) -> Spacing | None:
    try:
        spacing = Spacing(float(across), float(down))
    except (TypeError, ValueError):
        return None
    # No OCT pixel is a millimetre wide: converters write 1 where they do not know.
    return spacing if all(0 < side < 1 for side in spacing) else None


def slice_gap_of(value: Any) -> float | None:
    """Return None unless it is a distance in millimetres. Converters write 1 where they do not know."""
    try:
        gap = float(value)
    except (TypeError, ValueError):
        return None
    return gap if 0 < gap < 1 else None


def names_optic_disc(*names: object) -> bool:
    """Tell whether the names of a protocol or region speak of the optic disc, and not of the macula as well."""
    text = " / ".join(str(name) for name in names if name)
    return bool(OPTIC_DISC.search(text)) and not MACULA.search(text)


def position_of(start_x: Any, start_y: Any, end_x: Any, end_y: Any) -> Position | None:
    """Return None unless these millimetres describe a line."""
    try:
        position = Position((float(start_x), float(start_y)), (float(end_x), float(end_y)))
    except (TypeError, ValueError):
        return None
    is_on_the_eye = all(abs(value) < LONGEST_MM for value in (*position.start, *position.end))
    return position if is_on_the_eye and position.length > 0 else None
