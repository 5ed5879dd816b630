"""A visit has one verdict, which is that of its most urgent series, and one state of the reading."""

from collections.abc import Sequence
from enum import IntEnum

from octreview.domain.prediction import stated_not_macula
from octreview.domain.verdict import Urgency
from octreview.review.entry import Entry
from octreview.review.open_folder.session import Session


class ReadingState(IntEnum):
    UNREAD = 0
    BEGUN = 1
    GRADED = 2
    SIGNED = 3

    @property
    def words(self) -> str:
        return self.name.lower()


def reading_state(session: Session, members: Sequence[int]) -> ReadingState:
    """Say how far the reader has come with a visit, given the indices of all its scans."""
    works = [session.entries[index].work for index in members]
    records = [record for work in works if work.latest for record in work.latest.values() if record.value]
    if not records:
        return ReadingState.UNREAD
    if session.work.is_signed(members[0]):
        return ReadingState.SIGNED
    if session.work.is_graded(members[0]):
        return ReadingState.GRADED
    is_begun = any(record.reader == session.role.reader for record in records)
    return ReadingState.BEGUN if is_begun else ReadingState.UNREAD


def urgency_of(entry: Entry) -> Urgency:
    """What no model has judged yet is in doubt, and so comes before the normal eyes."""
    return entry.verdict.urgency if entry.verdict else Urgency.IN_DOUBT


def leading_scan(entries: Sequence[Entry], series: Sequence[Sequence[int]]) -> int:
    """Return the most telling slice of the most urgent of these series. Its entry holds their one verdict."""

    def rank(members: Sequence[int]) -> tuple:
        entry = entries[telling_slice(entries, members)]
        is_not_macula = bool(stated_not_macula(entry.scan)) or (len(members) == 1 and entry.is_not_macula)
        return is_not_macula, urgency_of(entry), -len(members)

    return telling_slice(entries, series[0] if len(series) == 1 else min(series, key=rank))


def telling_slice(entries: Sequence[Entry], members: Sequence[int]) -> int:
    """Without a verdict, as for a blinded reader, it is the middle one."""
    return next((index for index in members if entries[index].is_most_telling), members[len(members) // 2])
