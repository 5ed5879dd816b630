"""This reads the numbers in a column of a table, as spreadsheets of any country write them."""

import re
import unicodedata
from collections.abc import Iterable

from octreview.errors import UserError

PLAIN = re.compile(r"[+-]?\d+([.,]\d+)?(e[+-]?\d{1,2})?", re.IGNORECASE)
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<thousands>[., '\u2019])\d{3}((?P=thousands)\d{3})*(?P<decimals>[.,]\d+)?")


def numbers_among(column: str, cells: Iterable[str]) -> dict[str, float]:
    """Return the value of each cell that is a number. The other cells show whether `1,250` is a thousand or more."""
    texts = {cell: unicodedata.normalize("NFKC", cell) for cell in set(cells)}
    decimal_marks = {_sure_decimal_mark(text) for text in texts.values()} - {""}
    numbers = {}
    for cell, text in texts.items():
        grouped, plain = GROUPED.fullmatch(text), PLAIN.fullmatch(text)
        if grouped and (not plain or _separates_thousands(grouped["thousands"], decimal_marks, column, cell)):
            numbers[cell] = float(text.replace(grouped["thousands"], "").replace(",", "."))
        elif plain:
            numbers[cell] = float(text.replace(",", "."))
    return numbers


def _sure_decimal_mark(text: str) -> str:
    if grouped := GROUPED.fullmatch(text):
        return (grouped["decimals"] or "")[:1]
    plain = PLAIN.fullmatch(text)
    return (plain[1] or "")[:1] if plain else ""


def _separates_thousands(mark: str, decimal_marks: set[str], column: str, cell: str) -> bool:
    if decimal_marks:
        return mark not in decimal_marks
    if mark == ",":
        raise UserError(f"In the column {column}, {cell} could be read in two ways. Save it without the comma.")
    return False
