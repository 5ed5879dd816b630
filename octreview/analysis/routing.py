"""The routing says which scans take which experts."""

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
    class_indices: Integers  # one for each scan
    paths: Integers  # (scans, stages)
    wrong: NDArray[np.bool_] | None  # None where the classes are the model's own calls, for want of a reference

    @property
    def counts(self) -> Integers:
        """These are the numbers of scans as (stages, experts)."""
        return np.eye(EXPERTS, dtype=np.int64)[self.paths].sum(0)

    @property
    def varied(self) -> bool:
        """Tell whether every class is well represented. Experts specialise, so otherwise some are rightly idle."""
        class_sizes = np.bincount(self.class_indices, minlength=len(self.classes))
        return bool((class_sizes > VARIED_SHARE * len(self.entries)).all())

    def subset(self, name: str, mask: NDArray[np.bool_]) -> Subset:
        return Subset.where(name, self.entries, mask)


def routing_of(cohort: Cohort) -> Routing:
    """Route the scored scans by their reference or, if there are none, all classified scans by their call."""
    model, scored = cohort.question.model, cohort.scored
    entries = cohort.entries or [entry for entry in cohort.classified if entry.call(model)]
    routes = np.array([cohort.question.answer_of(entry).routes for entry in entries])
    paths = routes.reshape(-1, STAGES, EXPERTS).argmax(2)
    if cohort.entries:
        return Routing(entries, list(scored.classes), scored.truth, paths, wrong=scored.truth != scored.calls)
    classes = cohort.question.card.classes
    calls = np.array([classes.index(entry.call(model)) for entry in entries], np.int64)
    return Routing(entries, classes, calls, paths, wrong=None)
