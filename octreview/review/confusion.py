"""One model's calls against labels or grades, keeping the scans behind every count."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from octreview.evaluation.metrics import Integers
from octreview.models.card import Card
from octreview.models.experts import EXPERTS
from octreview.review.entry import Entry
from octreview.review.record import UNGRADABLE
from octreview.scans.mapping import ClassMap

VARIED_SHARE = 0.05


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    cells: dict[tuple[str, str], list[Entry]]  # by (reference, call)
    left_out: Counter[str]  # by reason
    seen: int  # comparable scans that the model was trained or selected on, whether left out or not
    expert_counts: Integers  # (stages, experts), over every classified scan
    varied: bool  # every class is well represented; experts specialise, so otherwise some are rightly idle

    @property
    def counts(self) -> Integers:
        return np.array([[len(self.cells.get((row, call), ())) for call in self.classes] for row in self.classes])


def tally(
    entries: Sequence[Entry], model: int, card: Card, classes: ClassMap, reference_name: str, unseen_only: bool
) -> Confusion:
    """Against a reader or the adjudication, or without a name against the data set's labels."""
    cells = defaultdict(list)
    left_out: Counter[str] = Counter()
    calls: Counter[str] = Counter()
    seen, routes = 0, []
    for entry in entries:
        reference = entry.work.reference(reference_name) if reference_name else entry.scan.label
        if reference != UNGRADABLE:
            reference = classes.of(reference)
        if (prediction := entry.predictions.get(model)) is None:
            left_out["unreadable" if entry.problem else "not yet classified"] += 1
            continue
        routes.append(prediction.routes)
        calls[prediction.call] += 1
        if not reference:
            left_out["not graded" if reference_name else "without a label"] += 1
        elif reference not in classes.classes:
            left_out[f"{reference}, which is not one of the model's classes"] += 1
        else:
            familiar = card.has_seen(entry.digest, entry.scan.frame)
            seen += familiar
            if familiar and unseen_only:
                left_out["that the model learned from"] += 1
            else:
                cells[reference, classes.of(prediction.call)].append(entry)
    paths = np.stack(routes).argmax(2) if routes else np.zeros((0, 0), np.int64)
    varied = all(calls[name] > VARIED_SHARE * len(routes) for name in card.classes)
    return Confusion(
        classes.classes, dict(cells), left_out, seen, np.eye(EXPERTS, dtype=np.int64)[paths].sum(0), varied
    )
