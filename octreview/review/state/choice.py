"""The reader's choice of scans is a worklist with any filters on it."""

from dataclasses import dataclass, replace
from typing import Any

from octreview.domain.vocabulary import Vocabulary
from octreview.review.lists.filters import (
    Filter,
    class_filters,
    confidence_filters,
    expert_path_filter,
    narrowed,
    search_filter,
)
from octreview.review.lists.worklists import EVERYTHING, RANDOM_SAMPLE, Keeps, Worklist, random_sample, worklists
from octreview.review.open_folder.last_position import LastPosition
from octreview.review.open_folder.session import Session
from octreview.review.project.circumstances import Selection
from octreview.review.state.plumbing import Event


@dataclass(frozen=True)
class Filters:
    of_class: Filter | None = None
    confidence: Filter | None = None
    expert_path: str = ""
    search: str = ""


class ScanChoice:
    """It holds what the reader has chosen. `ScanList` turns that into rows."""

    def __init__(self, session: Session, vocabulary: Vocabulary, position: LastPosition) -> None:
        self.changed = Event()
        self.suited = Event()  # the worklist has changed by itself
        self._session, self._vocabulary = session, vocabulary
        self._standard = worklists(session)
        self.worklist = {worklist.term: worklist for worklist in self._standard}.get(position.worklist, EVERYTHING)
        self.is_chosen = bool(position.worklist)  # until then, the worklist follows what the folder holds
        self.filters = Filters()
        self.sample_size, self.seed = position.sample
        self.confidence_filters = confidence_filters(session.first_model)
        self.routed_model = next((model for model, card in session.cards.items() if card.network.kind == "moe"), "")
        self._before_subset: tuple[Selection, Keeps] = ((), EVERYTHING.keeps)

    @property
    def worklists(self) -> list[Worklist]:
        """A subset, such as a cell of the confusion matrix, is on offer only until another list is chosen."""
        if self.shows_subset:
            return [*self._standard, self.worklist]
        return self._standard

    @property
    def class_filters(self) -> list[Filter]:
        return class_filters(self._session, self._vocabulary.classes)

    @property
    def shows_subset(self) -> bool:
        return self.worklist not in self._standard

    @property
    def is_narrowed(self) -> bool:
        return not (self.worklist is EVERYTHING or self.worklist.is_tree) or self.filters != Filters()

    @property
    def whole_list(self) -> Worklist:
        """A clinic's scans are listed by patient, and a data set of lone scans in one flat list."""
        return self._standard[0] if self._session.groups.any_examination else EVERYTHING

    @property
    def selection(self) -> Selection:
        """This is what a record stores of the choice."""
        return self.worklist.term, *(active.term for active in self._active_filters())

    def suit_folder(self) -> bool:
        """Unless the reader has chosen a worklist, take the one that suits the folder. Return whether it is another."""
        if self.is_chosen or self.worklist is self.whole_list:
            return False
        self.worklist = self.whole_list
        self.suited.emit()
        return True

    def choose(self, worklist: Worklist) -> None:
        """Change the worklist, and keep the filters."""
        self._change(worklist, self.filters)

    def show_only(self, worklist: Worklist) -> None:
        """Change the worklist, and clear the filters."""
        self._change(worklist, Filters())

    def set_filters(self, **changes: Any) -> None:
        filters = replace(self.filters, **changes)
        if filters != self.filters:
            self._change(self.worklist, filters)

    def set_sample(self, size: int, seed: int) -> None:
        if (size, seed) != (self.sample_size, self.seed):
            self.sample_size, self.seed = size, seed
            self.changed.emit()

    def back_out(self) -> None:
        """A reader's worklist stays, so that one Esc too many cannot take them out of their sample."""
        self.show_only(self.whole_list if self.shows_subset else self.worklist)

    def resolve(self) -> tuple[Worklist, Keeps]:
        """Return the worklist, with a random sample drawn, and the test of it and all filters together."""
        worklist = self.worklist
        if worklist is RANDOM_SAMPLE:
            worklist = random_sample(self._session, self.sample_size, self.seed)
        return worklist, narrowed(worklist.keeps, self._active_filters())

    def for_analysis(self) -> tuple[Selection, Keeps]:
        """A subset that was opened from the analysis does not narrow it further, but filters that are then set do."""
        if not self.shows_subset:
            return self.selection, self.resolve()[1]
        selection, keeps = self._before_subset
        filters = self._active_filters()
        return (*selection, *(active.term for active in filters)), narrowed(keeps, filters)

    def _change(self, worklist: Worklist, filters: Filters) -> None:
        if worklist not in self._standard and not self.shows_subset:
            self._before_subset = self.for_analysis()
        self.is_chosen = self.is_chosen or worklist is not self.worklist
        self.worklist, self.filters = worklist, filters
        self.changed.emit()

    def _active_filters(self) -> list[Filter]:
        filters = (
            self.filters.of_class,
            self.filters.confidence,
            expert_path_filter(self.filters.expert_path, self.routed_model),
            search_filter(self.filters.search),
        )
        return [active for active in filters if active]
