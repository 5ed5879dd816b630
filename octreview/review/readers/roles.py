"""A role says who is reading, and whether they are blinded or adjudicating."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from octreview.review.project.readers import reader_key, tidy_name
from octreview.review.project.record import ADJUDICATION, GRADE, Record, Topic

MOST_REMEMBERED = 12


@dataclass(frozen=True)
class Role:
    reader: str
    blind: bool = False
    adjudicating: bool = False
    blind_period: str = ""  # changes whenever the reader has been able to see more than they do now
    confirmed: bool = field(default=True, compare=False)  # false while the name is only that of the last reader here

    @property
    def topic(self) -> Topic:
        """This is what a grade key records."""
        return ADJUDICATION if self.adjudicating else GRADE

    def has_been_open_to(self, record: Record) -> bool:
        """Tell whether this reader made the record with the answers in sight, or has been unblinded since."""
        if not self.blind or record.reader != self.reader:
            return False
        return not record.blind or not self._is_in_period(record)

    def _is_in_period(self, record: Record) -> bool:
        """Release 0.3 named a period by the time of its start, and its records name none."""
        if "T" in self.blind_period and not record.blind_period:
            return record.moment >= datetime.fromisoformat(self.blind_period)
        return record.blind_period == self.blind_period


class Store(Protocol):
    """It keeps JSON values from one start to the next."""

    def get(self, key: str, default: Any) -> Any: ...

    def set(self, key: str, value: object) -> None: ...


class Roles:
    """It remembers the readers of this computer. A blinded one stays so, or the next start would unblind them."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def recent_readers(self) -> list[str]:
        """Return the names that have been used on this computer, the latest first."""
        return self._store.get("readers", [])

    def is_blinded(self, reader: str) -> bool:
        return reader_key(reader) in self._blind_periods()

    def at_start(self, named: str, last_reader: str, blind: bool) -> Role:
        """Several people may share a login, so a reader who is not `named` must confirm before their first grade.

        Until then they may be any of them, and so are blinded if any of them is.
        """
        if named:
            return self.take(named, blind or self.is_blinded(named))
        return self.take(last_reader, blind or bool(self._blind_periods()), confirmed=False)

    def take(self, reader: str, blind: bool, adjudicating: bool = False, confirmed: bool = True) -> Role:
        """Return the role, and remember it for the next start. Only a confirmed name can become blinded."""
        reader, key = tidy_name(reader), reader_key(reader)
        periods = self._blind_periods()
        was_blinded = key in periods
        period = periods.pop(key, "") or uuid.uuid4().hex[:12]
        if blind and (confirmed or was_blinded):
            # The list of disagreements tells a reader something about their earlier grades, which ends the period.
            periods[key] = "" if adjudicating else period
        self._store.set("blinded since", periods)
        if confirmed:
            others = [name for name in self.recent_readers if reader_key(name) != key]
            self._store.set("readers", [reader, *others][:MOST_REMEMBERED])
        return Role(reader, blind, adjudicating, period if blind else "", confirmed)

    def _blind_periods(self) -> dict[str, str]:
        return {reader_key(name): period for name, period in self._store.get("blinded since", {}).items()}
