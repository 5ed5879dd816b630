"""Ways to narrow the list of scans."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from octreview.models.card import Card
from octreview.review.entry import Entry
from octreview.scans.mapping import ClassMap
from octreview.scans.scan import class_of


@dataclass(frozen=True)
class Filter:
    name: str
    keeps: Callable[[Entry], bool]


EVERYTHING = Filter("All scans", lambda entry: True)


def standard_filters(cards: Sequence[Card], class_maps: Sequence[ClassMap]) -> list[Filter]:
    filters = [
        EVERYTHING,
        Filter("Not graded", lambda entry: not entry.grade and not entry.problem),
        Filter("Graded", lambda entry: bool(entry.grade)),
        Filter("Unreadable", lambda entry: bool(entry.problem)),
    ]
    if len(cards) > 1:
        filters.append(Filter("The models disagree", partial(_disagree, cards)))
    for model, card in enumerate(cards):
        filters.append(
            Filter(f"{card.name} differs from the label", partial(_contradicts_label, model, class_maps[model]))
        )
        filters += [Filter(f"{card.name} says {name}", partial(_is_called, model, name)) for name in card.classes]
    return filters


def _disagree(cards: Sequence[Card], entry: Entry) -> bool:
    """CNV from one model agrees with ABNORMAL from another that knows no diseases."""
    return any(
        class_of(first.call, cards[other].classes) != second.call
        and first.call != class_of(second.call, cards[one].classes)
        for (one, first), (other, second) in combinations(entry.predictions.items(), 2)
    )


def _contradicts_label(model: int, classes: ClassMap, entry: Entry) -> bool:
    label = classes.of(entry.scan.label)
    return label in classes.classes and classes.of(entry.call(model)) not in ("", label)


def _is_called(model: int, name: str, entry: Entry) -> bool:
    return entry.call(model) == name
