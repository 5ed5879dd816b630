"""A pair of classes chooses which of a model's errors are shown: those between the two, in both directions."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from octreview.analysis.cohort import Cohort
from octreview.analysis.judging.judgement import judgement_of_error
from octreview.errors import UserError

USUAL_PAIR = ("DRUSEN", "CNV")
MOST_CLASSES = 12  # for offering every pair
Pair = tuple[str, str] | None  # None is all errors


def pairs_on_offer(classes: Sequence[str]) -> list[Pair]:
    """Offer the usual pair if the model has it, then all errors, and then every other pair."""
    others = [pair for pair in combinations(classes[:MOST_CLASSES], 2) if set(pair) != set(USUAL_PAIR)]
    return list(dict.fromkeys([usual_pair(classes), None, *others]))


def pair_in_words(pair: Pair) -> str:
    return " ↔ ".join(pair) if pair else "All errors"


def parse_pair(text: str) -> Pair:
    if text.upper() == "ALL":
        return None
    first, _, second = text.upper().partition(":")
    if not (first and second):
        raise UserError(f"--errors takes two classes, as in DRUSEN:CNV, or all; not {text!r}.")
    return first.strip(), second.strip()


def usual_pair(classes: Sequence[str]) -> Pair:
    """A model without both of the usual classes, or with the two joined, has all its errors reported."""
    return USUAL_PAIR if set(USUAL_PAIR) <= set(classes) else None


def has_judged_errors(cohort: Cohort, pair: Pair) -> bool:
    """A report of such errors is outlined unless the user says otherwise."""
    return any(judgement_of_error(cohort.question, cohort.entries[position]) for position in errors_in(cohort, pair))


def check_pair(pair: Pair, classes: Sequence[str]) -> None:
    if pair and (pair[0] == pair[1] or not set(pair) <= set(classes)):
        raise UserError(f"Give --errors two of {', '.join(classes)}, or all; not {':'.join(pair)}.")


def errors_in(cohort: Cohort, pair: Pair) -> list[int]:
    """Return the errors' positions in the cohort, the most confident first."""
    scored = cohort.scored
    wrong = scored.truth != scored.calls
    if pair:
        check_pair(pair, scored.classes)
        indices = [scored.classes.index(name) for name in pair]
        wrong &= np.isin(scored.truth, indices) & np.isin(scored.calls, indices)
    positions = np.flatnonzero(wrong)
    confidence = np.array([confidence_of(cohort, position) for position in positions.tolist()])
    return positions[np.argsort(-confidence, kind="stable")].tolist()


def confidence_of(cohort: Cohort, position: int) -> float:
    """Return the probability of a scored scan's call. It is 0 for another disease from a model that states none."""
    scored = cohort.scored
    call = scored.calls[position]
    if call < len(scored.classes):
        return float(scored.probabilities[position, call])
    return cohort.question.answer_of(cohort.entries[position]).other_probability or 0
