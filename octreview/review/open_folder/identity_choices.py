"""A reader chooses which scans get a patient, an eye and a date, and types those in."""

import datetime
from collections.abc import Collection
from typing import NamedTuple

from octreview.errors import UserError
from octreview.review.open_folder.session import Session
from octreview.scans.listing.identities import volume_of_one_eye
from octreview.support.text import counted

EARLIEST_DATE = datetime.date(1990, 1, 1)  # there was no OCT before


class Reach(NamedTuple):
    name: str
    indices: list[int]


def reaches(session: Session, current: int, selected: Collection[int], listed: Collection[int]) -> list[Reach]:
    """Offer the selection, and ever more scans around the current one. Each takes in whole volumes."""
    groups, scan = session.groups, session.entries[current].scan
    candidates = {
        "The selection": selected,
        "This volume" if scan.volume else "This scan": groups.series_around(current),
        "This visit": groups.visit_members(current),
        "This patient": groups.patient_members(current),
        "The whole list": listed,
    }
    offered: list[Reach] = []
    for name, indices in candidates.items():
        whole = _with_their_volumes(session, indices)
        if whole and whole not in [reach.indices for reach in offered]:
            offered.append(Reach(f"{name} ({counted(len(whole), 'scan')})", whole))
    return offered


def checked_date(text: str) -> str:
    """Only one order is taken, since 03/04 could be either of two days. An empty text is an unknown date."""
    if not text.strip():
        return ""
    try:
        date = datetime.datetime.strptime(text.strip(), "%Y-%m-%d").date()
    except ValueError as error:
        raise UserError("Write the date as year, month and day, such as 2026-03-14.") from error
    if not EARLIEST_DATE <= date <= datetime.date.today():
        raise UserError(f"The date must lie between {EARLIEST_DATE.year} and today.")
    return date.isoformat()


def _with_their_volumes(session: Session, indices: Collection[int]) -> list[int]:
    if len(indices) == len(session.entries):
        return list(range(len(indices)))
    one_of_each_volume = {volume_of_one_eye(session.entries[index].scan): index for index in indices}
    one_of_each_volume.pop("", None)
    return sorted(set(indices).union(*map(session.groups.series_around, one_of_each_volume.values())))
