"""A visit has one verdict, which is that of its most urgent series, and one state of the reading."""

from collections.abc import Iterable, Sequence
from enum import IntEnum

from octreview.domain.prediction import stated_not_macula
from octreview.domain.verdict import Urgency
from octreview.review.entry import Entry
from octreview.review.project.record import Kind
from octreview.review.roles import Role


class ReadingState(IntEnum):
    UNREAD = 0
    GRADED = 1
    SIGNED = 2

    @property
    def words(self) -> str:
        return self.name.lower()


def reading_state(entries: Iterable[Entry], role: Role) -> ReadingState:
    """Say how far this reader has come with the scans of a visit. Any answer counts, of whatever scope."""
    kinds = {
        record.topic.kind
        for entry in entries
        for record in entry.work.latest.values()
        if record.value and (record.reader == role.reader or record.topic.kind == Kind.ADJUDICATION)
    }
    if Kind.SIGN_OFF in kinds:
        return ReadingState.SIGNED
    return ReadingState.GRADED if role.topic.kind in kinds else ReadingState.UNREAD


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
