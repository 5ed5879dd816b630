"""A spreadsheet rewrites any cell that looks like a number or a date, which must not pass for a reader's edit."""

import math
import re

LONGEST_CELL = 32_767  # characters, in Excel
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?%?", re.IGNORECASE)
THREE_DECIMALS = re.compile(r"-?\d{1,3}\.\d{3}")  # where the decimal mark is a comma, this is read as thousands
MAY_BE_A_DATE = re.compile(r"\d{1,4}( ?[-/.] ?\d{1,4}){1,2}")  # as are 6/9, 1-5 and 12.5
DATE_IN_FIGURES = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}")
DATE_WITH_MONTH = re.compile(r"\d{1,2}\.?[- /][^\W\d]{3,4}\.?|[^\W\d]{3,4}\.?[- /]\d{2}")
TIME = re.compile(r"0?(\d{1,2}:\d\d)(:00)?( AM)?")


def is_rewritten(cell: str, exported: str) -> bool:
    """Tell whether the cell is what a spreadsheet makes of the exported text, with nobody having touched it."""
    if cell.casefold() == exported.casefold():
        return cell == exported or cell in ("TRUE", "FALSE")
    if NUMBER.fullmatch(exported) and NUMBER.fullmatch(cell):
        return _is_same_number(cell, exported)
    if MAY_BE_A_DATE.fullmatch(exported):
        return _is_date_of(cell, exported)
    times = TIME.fullmatch(cell), TIME.fullmatch(exported)
    return bool(times[0] and times[1] and times[0][1] == times[1][1])


def _is_same_number(cell: str, exported: str) -> bool:
    if THREE_DECIMALS.fullmatch(exported) and cell == exported.replace(".", ""):
        return True
    # A long number is shown, and saved, with six digits and an exponent.
    precision = 1e-5 if "E" in cell else 0
    return math.isclose(_value(cell), _value(exported), rel_tol=precision)


def _value(number: str) -> float:
    value = float(number.removesuffix("%").replace(",", "."))
    return value / 100 if number.endswith("%") else value


def _is_date_of(cell: str, exported: str) -> bool:
    """The date keeps the exported numbers, less any that has become the name of a month."""
    given = _numbers_in(exported)
    if DATE_WITH_MONTH.fullmatch(cell):
        return bool(given & _numbers_in(cell))
    return bool(DATE_IN_FIGURES.fullmatch(cell)) and given <= _numbers_in(cell)


def _numbers_in(text: str) -> set[int]:
    """A year counts by its last two digits."""
    return {int(digits) % 100 for digits in re.findall(r"\d+", text)}
