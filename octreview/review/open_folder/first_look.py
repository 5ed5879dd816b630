"""The models look at the centre of every series first, so that each eye soon has a place in the list."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence

from octreview.domain.scan import Scan

CENTRAL_SLICES = 3  # a verdict needs neighbours that agree
FIRST_ROUND = 600  # scans; an archive's further centres wait for the rest of the latest day
MOST_OF_A_DAY = 10_000  # scans; any more with one date are no clinic's day, but a data set with its dates replaced


def central_slices(series: Sequence[int]) -> Sequence[int]:
    start = max(0, (len(series) - CENTRAL_SLICES + 1) // 2)
    return series[start : start + CENTRAL_SLICES]


def newest_first(scans: Mapping[int, Scan]) -> Mapping[int, Scan]:
    """Today's scans are waited for, and earlier visits are not. A scan without a date may be today's."""
    latest = _latest_date(scans)
    if latest is None:
        return scans
    in_order = sorted(scans, key=lambda index: scans[index].date or latest, reverse=True)
    return {index: scans[index] for index in in_order}


def first_look(scans: Mapping[int, Scan]) -> tuple[list[int], list[int]]:
    """Choose each series' central slices and all scans of the latest day, as a first round and a second."""
    by_series = defaultdict(list)
    for index, scan in scans.items():
        by_series[scan.volume or index].append(index)
    central = [index for series in by_series.values() for index in central_slices(series)]
    return central[:FIRST_ROUND], [*latest_day(scans), *central[FIRST_ROUND:]]


def latest_day(scans: Mapping[int, Scan]) -> list[int]:
    latest = _latest_date(scans)
    of_that_day = [index for index, scan in scans.items() if scan.date == latest] if latest else []
    return of_that_day if len(of_that_day) <= MOST_OF_A_DAY else []


def _latest_date(scans: Mapping[int, Scan]) -> datetime.date | None:
    return max({scan.date for scan in scans.values() if scan.date}, default=None)
