"""Which scans take which experts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.analysis.cohort import Cohort, Subset
from octreview.evaluation.metrics import Integers
from octreview.models.experts import EXPERTS, STAGES
from octreview.review.entry import Entry

VARIED_SHARE = 0.05


@dataclass(frozen=True)
class Routing:
    entries: list[Entry]
    classes: list[str]
    sources: Integers  # each scan's class
    paths: Integers  # (scans, stages)
    wrong: NDArray[np.bool_] | None  # None where the classes are the model's own calls, for want of a reference

    @property
    def counts(self) -> Integers:
        """(stages, experts)."""
        return np.eye(EXPERTS, dtype=np.int64)[self.paths].sum(0)

    @property
    def varied(self) -> bool:
        """Every class is well represented. Experts specialise, so otherwise some are rightly idle."""
        return bool((np.bincount(self.sources, minlength=len(self.classes)) > VARIED_SHARE * len(self.entries)).all())

    def subset(self, name: str, which: NDArray[np.bool_]) -> Subset:
        return Subset(name, [self.entries[index] for index in np.flatnonzero(which)])


def routing_of(cohort: Cohort) -> Routing:
    model, scored = cohort.question.model, cohort.scored
    entries = cohort.entries or cohort.classified
    paths = np.array([entry.predictions[model].routes for entry in entries]).reshape(-1, STAGES, EXPERTS).argmax(2)
    if cohort.entries:
        return Routing(entries, list(scored.classes), scored.truth, paths, scored.truth != scored.calls)
    classes = cohort.question.card.classes
    return Routing(
        entries, classes, np.array([classes.index(entry.call(model)) for entry in entries], np.int64), paths, None
    )
