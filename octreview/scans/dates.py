"""This understands the dates that people and spreadsheets write. A whole column decides whether the day is first."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from octreview.scans.fields import FIRST_YEAR

TIME = r"(?:(?:T|,? +(?:at |- )?|_)\d\d?[:.h-]?\d\d.*)?"
SEPARATOR = r" ?[-/. _年月] ?"
YEAR_IN_FRONT = re.compile(rf"(\d{{4}}){SEPARATOR}(\d\d?){SEPARATOR}(\d\d?)[.日Z]?{TIME}")
YEAR_BEHIND = re.compile(rf"(\d\d?)({SEPARATOR})(\d\d?){SEPARATOR}(\d{{4}}|\d\d)\.?{TIME}")
COMPACT = re.compile(rf"(\d{{4}})(\d\d)(\d\d)(?:\d{{4}}|\d{{6}})?(?:[.,]\d+)?{TIME}")
SERIAL = re.compile(r"([3-6]\d{4})(?:[.,]\d+)?")  # days since `SERIAL_ORIGIN`, for the years 1982 to 2091
SERIAL_ORIGIN = datetime.date(1899, 12, 30)
MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
LONGEST_TEXT = 60


class Order(StrEnum):
    DAY = "day first"
    MONTH = "month first"
    YEAR = "year first"


Readings = dict[Order, datetime.date]  # the date that a text gives in each order in which it gives one


@dataclass(frozen=True)
class DateColumn:
    dates: dict[str, datetime.date]  # by the text of each cell that is understood
    problems: dict[str, str]  # for each other text, why it is not


def read_dates(texts: Iterable[str], known: Iterable[tuple[str, datetime.date]] = ()) -> DateColumn:
    """Read the cells of one column. `known` pairs a cell's text with the date in the header of the file it is for."""
    readings = {text: _readings(text) for text in set(texts)}
    orders = _possible_orders(readings, known)
    column = DateColumn({}, {})
    for text, by_order in readings.items():
        # In a column that mixes orders, only a cell that fits a single one is certain.
        fitting = {order: date for order, date in by_order.items() if order in orders or not orders}
        dates = set(fitting.values())
        if len(dates) == 1:
            column.dates[text] = dates.pop()
        elif dates:
            column.problems[text] = f"could be {' or '.join(fitting)}. Write dates as 2024-01-28"
        else:
            column.problems[text] = "is not understood as a date. Write dates as 2024-01-28"
    return column


def _possible_orders(readings: dict[str, Readings], known: Iterable[tuple[str, datetime.date]]) -> set[Order]:
    """Return the orders that fit every cell, narrowed by the files' own dates. There is none if cells conflict."""
    orders = set(Order)
    for by_order in readings.values():
        if by_order:
            orders &= by_order.keys()
    confirmed = set(orders)
    for text, date in known:
        if matching := {order for order, reading in readings[text].items() if reading == date}:
            confirmed &= matching
    if not confirmed:
        return orders
    open_texts = [text for text, by_order in readings.items() if len(set(by_order.values())) > 1]
    if Order.DAY in confirmed and all("." in text[:3] for text in open_texts):
        return {Order.DAY}  # every country that writes dots puts the day first
    return confirmed


def _readings(text: str) -> Readings:
    text = " ".join(text.split())
    if len(text) > LONGEST_TEXT:
        return {}
    if match := YEAR_BEHIND.fullmatch(text):
        first, separator, second, last = match.groups()
        dates = {Order.DAY: _date(last, second, first), Order.MONTH: _date(last, first, second)}
        if separator == "-" and len(first) == len(last) == 2:
            dates[Order.YEAR] = _date(first, second, last)
        return {order: date for order, date in dates.items() if date}
    date = _certain_date(text)
    return dict.fromkeys(Order, date) if date else {}


def _certain_date(text: str) -> datetime.date | None:
    """Read a spelling that leaves no doubt about the order."""
    if match := SERIAL.fullmatch(text):
        return SERIAL_ORIGIN + datetime.timedelta(days=int(match[1]))
    if match := YEAR_IN_FRONT.fullmatch(text) or COMPACT.fullmatch(text):
        return _date(*match.groups())
    if MONTH_NAME.search(text):
        return _with_month_name(text)
    return None


def _with_month_name(text: str) -> datetime.date | None:
    from dateutil import parser  # type: ignore[import-untyped]

    # dateutil fills what is missing from a default, so a whole date is one that two defaults agree on.
    defaults = (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 3))
    try:
        one, other = (parser.parse(text, default=day, dayfirst=True, ignoretz=True).date() for day in defaults)
    except (ValueError, OverflowError):
        return None
    return one if one == other and one.year >= FIRST_YEAR else None


def _date(year: str, month: str, day: str) -> datetime.date | None:
    try:
        date = datetime.date(_full_year(year), int(month), int(day))
    except ValueError:
        return None
    return date if date.year >= FIRST_YEAR else None


def _full_year(digits: str) -> int:
    """Two digits stand for a year since 1990, when OCT began, and not for one still to come."""
    year = int(digits)
    if len(digits) > 2:
        return year
    if year >= 90:
        return 1900 + year
    if 2000 + year > datetime.date.today().year:
        raise ValueError("a visit cannot lie in a later year")
    return 2000 + year
