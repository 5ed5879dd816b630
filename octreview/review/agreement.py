"""How far readers agree with each other and with the models."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from octreview.domain.classes import ClassMap
from octreview.evaluation.agreement import Kappa, cohen, fleiss
from octreview.models.card import Card
from octreview.review.entry import Entry, seen_entries
from octreview.review.project.grade_book import references_in
from octreview.review.project.record import ADJUDICATED, ADJUDICATION, OTHER, UNGRADABLE


@dataclass(frozen=True)
class Comparison:
    between: str
    statistic: str
    kappa: Kappa
    blind: float  # the share of the grades behind it that were given blind


@dataclass(frozen=True)
class Agreement:
    comparisons: list[Comparison]
    disputed: int
    undecided: int
    seen: int  # graded scans left out of a model's rows because it learned from them
    unfinished: list[str]  # models with no rows, since the scans classified first are no fair sample


def measure_agreement(entries: Sequence[Entry], cards: Sequence[Card], class_maps: Sequence[ClassMap]) -> Agreement:
    everything, entries = entries, [entry for entry in entries if entry.work.latest]
    references = references_in([entry.work for entry in entries])
    readers = [name for name in references if name != ADJUDICATED]
    grades = {entry: entry.work.grades for entry in entries}
    comparisons = []
    for pair in combinations(readers, 2):
        if both := [entry for entry in entries if grades[entry].keys() >= set(pair)]:
            kappa = cohen([[grades[entry][name] for name in pair] for entry in both], _patients(both))
            comparisons.append(Comparison(" and ".join(pair), "Cohen", kappa, _blind(both, pair)))
    if several := [entry for entry in entries if len(grades[entry]) > 1]:
        kappa = fleiss([list(grades[entry].values()) for entry in several], _patients(several))
        comparisons.append(Comparison("All readers", "Fleiss", kappa, _blind(several, readers)))
    seen, unfinished = set(), []
    for model, (card, classes) in enumerate(zip(cards, class_maps, strict=True)):
        if not all(entry.answer(model) or entry.problem for entry in entries):
            unfinished.append(card.name)
            continue
        seen |= (own := seen_entries(card, everything) & grades.keys())
        for name in references:
            pairs = {
                entry: (classes.of(grade), classes.of(entry.call(model)))
                for entry in entries
                if entry.call(model)
                and entry not in own
                and (grade := entry.work.reference(name)) not in (OTHER, UNGRADABLE)
                if classes.of(grade) in classes.classes
            }
            if pairs:
                kappa = cohen(list(pairs.values()), _patients(list(pairs)))
                blind = _blind(list(pairs), [name])
                comparisons.append(Comparison(f"{name} and {card.name}", "Cohen", kappa, blind))
    disputed = [entry for entry in entries if entry.work.disputed]
    undecided = sum(not entry.work.value("", ADJUDICATION) for entry in disputed)
    return Agreement(comparisons, len(disputed), undecided, len(seen), unfinished)


def _patients(entries: Sequence[Entry]) -> list[str]:
    return [entry.scan.patient or entry.scan.volume for entry in entries]


def _blind(entries: Sequence[Entry], readers: Sequence[str]) -> float:
    blind = [
        bool(each.blind) for entry in entries for name in readers for each in entry.work.behind(name) if each.value
    ]
    return sum(blind) / max(1, len(blind))
