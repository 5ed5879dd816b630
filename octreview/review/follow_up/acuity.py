"""A visual acuity is kept as the clinician wrote it, and is put into ETDRS letters only to be plotted."""

import math
import re
from typing import NamedTuple

from octreview.errors import UserError

LETTERS_AT_LOGMAR_0, LETTERS_PER_LOGMAR, MOST_LETTERS = 85, 50, 100
LOGMAR_RANGE = (-0.5, 3)
LONGEST = 40  # characters
EXAMPLES = "6/9, 20/40-2, 70 letters, 0.3 logMAR, 0.5 decimal, CF, HM, LP or NLP"

_NUMBER = r"\d{1,4}(?:\.\d{1,3})?"
_LETTERS_OFF = r"(?:\s*\(?([+-])\s*(\d)\)?)?"
_SNELLEN = re.compile(rf"({_NUMBER})\s*/\s*({_NUMBER}){_LETTERS_OFF}p?")
_LETTERS = re.compile(r"(\d{1,3})")
_LOGMAR = re.compile(rf"([+-]?{_NUMBER})")
_DECIMAL = re.compile(rf"({_NUMBER}){_LETTERS_OFF}p?")
_SCALE = re.compile(r"logmar|decimal|dec\b|etdrs|letters?|l$")
_CORRECTION = re.compile(
    r"\(?(?<![a-z])(?:ph|pinhole|cc|sc|ua|unaided|aided|gl|gls|glasses|cl|bcva|ucva|with)\b\)?",
)
_OFF_THE_CHART = re.compile(
    r"(?:cf|fc|count(?:ing)? fingers|hm|hand (?:motion|movement)s?|n?lp|n?pl|n?pol|(?:no )?light perception)"
    rf"(?:\s*(?:at|@)?\s*{_NUMBER}\s*(?:m|cm|ft|feet|'))?"
)


class Acuity(NamedTuple):
    text: str
    letters: float  # 0 for vision too poor for the chart


def parse_acuity(written: str) -> Acuity:
    """Take an acuity in any usual notation, with or without a word on its correction, such as `6/12+2 ph`."""
    text = " ".join(written.split())
    if len(text) > LONGEST:
        raise UserError(f"An acuity has at most {LONGEST} characters.")
    plain = text.casefold().replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("–", "-")
    plain = re.sub(r"(?<!\d)\.(?=\d)", "0.", _CORRECTION.sub("", plain)).strip()
    letters = _letters_of(plain)
    if letters is not None:
        return Acuity(text, min(max(letters, 0), MOST_LETTERS))
    if re.fullmatch(_NUMBER, plain) and float(plain) <= LOGMAR_RANGE[1]:
        # 0.1 is good vision on one scale and blindness on the other.
        raise UserError(f"Say which scale it is: {plain} logMAR, or {plain} decimal.")
    raise UserError(f"That is not an acuity. Write it as {EXAMPLES}.")


def _letters_of(plain: str) -> float | None:
    if _OFF_THE_CHART.fullmatch(plain):
        return 0
    if match := _SNELLEN.fullmatch(plain):
        return _from_fraction(float(match[1]), float(match[2]), match[3], match[4])
    scales = _SCALE.findall(plain)
    number = _SCALE.sub("", plain).strip()
    if scales == ["logmar"] or (not scales and number.startswith(("+", "-"))):
        match = _LOGMAR.fullmatch(number)
        return _from_logmar(float(match[1])) if match else None
    if scales in (["decimal"], ["dec"]):
        match = _DECIMAL.fullmatch(number)
        return _from_fraction(float(match[1]), 1, match[2], match[3]) if match else None
    if not _LETTERS.fullmatch(number) or {"logmar", "decimal", "dec"}.intersection(scales):
        return None
    could_be_another_scale = not scales and int(number) <= LOGMAR_RANGE[1]
    return None if could_be_another_scale or int(number) > MOST_LETTERS else int(number)


def _from_fraction(distance: float, size: float, sign: str | None, letters_off: str | None) -> float | None:
    if not (distance and size):
        return None
    letters = _from_logmar(math.log10(size / distance))
    if letters is None or not letters_off:
        return letters
    return letters + int(f"{sign}{letters_off}")


def _from_logmar(logmar: float) -> float | None:
    best, worst = LOGMAR_RANGE
    return LETTERS_AT_LOGMAR_0 - LETTERS_PER_LOGMAR * logmar if best <= logmar <= worst else None
