"""In an open folder, each series' verdict is kept up to date while the models' answers arrive."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol

from octreview.anatomy.signs import Signs
from octreview.domain.prediction import ModelId
from octreview.models.card import Card
from octreview.review.entry import Entry
from octreview.review.groups import Groups
from octreview.review.triage.evidence import evidence_of
from octreview.review.triage.rule import verdict_on


class Segmenter(Protocol):
    def is_behind(self, indices: Collection[int]) -> bool: ...


class Verdicts:
    """It writes each verdict into the entries of its series. A series goes by the index of its first entry."""

    def __init__(
        self, entries: Sequence[Entry], groups: Groups, segmenter: Segmenter | None, note_change: Callable[[int], None]
    ) -> None:
        self._entries = entries
        self._groups = groups
        self._segmenter = segmenter
        self._note_change = note_change
        self._cards: Mapping[ModelId, Card] = {}
        self._signs: dict[int, Signs] = {}
        self._stale: set[int] = set()

    @property
    def are_current(self) -> bool:
        return not self._stale

    def use_classifiers(self, cards: Mapping[ModelId, Card]) -> None:
        """Name those whose answers count, and which a verdict waits for."""
        if cards.keys() != self._cards.keys():
            self._cards = cards
            self._stale.update(range(len(self._entries)))

    def note_evidence(self, index: int) -> None:
        """Without any model, as for a blinded reader, there are no verdicts."""
        if self._cards or self._segmenter:
            self._stale.add(index)

    def note_signs(self, signs: Mapping[int, Signs]) -> None:
        self._signs.update(signs)
        self._stale.update(signs)
        for first in signs:  # how much each outline is in doubt is known now too
            for index in self._groups.series_around(first):
                self._note_change(index)

    def forget_signs(self, index: int) -> None:
        """This scan's file has changed, so its series is to be measured again."""
        self._signs.pop(self._groups.series_around(index)[0], None)
        self._stale.add(index)

    def update(self, deadline: float) -> None:
        """Judge the series whose evidence has changed: at least one, and more until that `perf_counter` time."""
        judged = []
        while self._stale:
            members = self._groups.series_around(self._stale.pop())
            self._stale.difference_update(members)
            self._judge(members)
            judged.append(self._entries[members[0]])
            if time.perf_counter() > deadline:
                break
        for index in self._groups.choose_most_urgent(judged):
            self._note_change(index)

    def _judge(self, members: Sequence[int]) -> None:
        entries = [self._entries[index] for index in members]
        signs = self._signs.get(members[0])
        if signs and len(signs.declined) != len(members):  # it was measured while the folder was being listed
            signs = None
        verdict, is_provisional = None, False
        if signs or any(entry.predictions or entry.declined or entry.problem for entry in entries):
            evidence = evidence_of(entries, self._cards, signs, self._segmenter is not None and not signs)
            verdict = verdict_on(evidence)
            is_behind = self._segmenter is not None and self._segmenter.is_behind(members)
            is_provisional = is_behind or evidence.awaits_outlines or bool(evidence.awaited)
        for number, (index, entry) in enumerate(zip(members, entries, strict=True)):
            if (entry.verdict, entry.is_provisional) != (verdict, is_provisional):
                entry.verdict, entry.is_provisional = verdict, is_provisional
                entry.is_most_telling = verdict is not None and verdict.telling_slice == number
                self._note_change(index)
