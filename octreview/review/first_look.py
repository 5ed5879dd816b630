"""The models look at the centre of every series first, so that each eye soon has a place in the list."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence

from octreview.domain.scan import Scan

CENTRAL_SLICES = 3  # a verdict needs neighbours that agree


def central_slices(series: Sequence[int]) -> Sequence[int]:
    start = max(0, (len(series) - CENTRAL_SLICES + 1) // 2)
    return series[start : start + CENTRAL_SLICES]


def newest_first(scans: Mapping[int, Scan]) -> Mapping[int, Scan]:
    """Today's scans are waited for, and earlier visits are not. A scan without a date may be today's."""
    dates = {scan.date for scan in scans.values()} - {None}
    if not dates:
        return scans
    latest = max(date or datetime.date.min for date in dates)
    return dict(sorted(scans.items(), key=lambda item: item[1].date or latest, reverse=True))


def first_look(scans: Mapping[int, Scan]) -> list[int]:
    """Choose each volume's central slices, and the lone scans among them. Without a volume, none need go first."""
    by_volume = defaultdict(list)
    for index, scan in scans.items():
        by_volume[scan.volume].append(index)
    lone = by_volume.pop("", [])
    central = [index for series in by_volume.values() for index in central_slices(series)]
    return [*central, *lone] if central else []
