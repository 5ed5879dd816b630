"""A reference names whose answers count as right, and to which question.

`Ann` and `adjudicated` stand for the diagnosis of each slice. Any other question with one choice follows a colon, as
in `Ann:irf`. Once checked, such a reference also names the question's version, so that a changed form cannot move it.
"""

from collections.abc import Iterable, Sequence

from octreview.domain.question import DIAGNOSIS, TAKES_ONE_CHOICE, Question
from octreview.domain.vocabulary import OTHER, UNGRADABLE
from octreview.errors import UserError
from octreview.review.project.readers import reader_key
from octreview.review.project.record import ADJUDICATED, Work, split_reference

NOT_A_CLASS = ("", UNGRADABLE, OTHER)


def reference_to(name: str, question: Question) -> str:
    return name if question.item == DIAGNOSIS else f"{name}:{question.item}"


def references_in(works: Iterable[Work]) -> list[str]:
    """Return those that give any scan an answer: the diagnosis first, and `adjudicated` before the readers."""
    found: dict[str, tuple] = {}
    for work in works:
        if not work.latest and not work.shared:
            continue
        for question in work.questions.values():
            if question.type not in TAKES_ONE_CHOICE:
                continue
            names = list(work.answers(question))
            if work.final_answer(question):
                names.append(ADJUDICATED)
            for name in names:
                rank = question.item != DIAGNOSIS, question.item, name != ADJUDICATED, name
                found[reference_to(name, question)] = rank
    return sorted(found, key=found.__getitem__)


def checked_reference(reference: str, works: Sequence[Work]) -> str:
    """Return the reference as the project spells it, and refuse one that gives no scan a class."""
    choices = references_in(works)
    key = reader_key(reference)
    matches = [choice for choice in choices if key in (reader_key(choice), reader_key(_without_version(choice)))]
    if len(matches) > 1:
        raise UserError(f"That question has been asked in several versions. Choose one of {', '.join(matches)}.")
    if not matches or all(work.reference(matches[0]) in NOT_A_CLASS for work in works):
        names = ", ".join(dict.fromkeys(map(_without_version, choices))) or "none"
        raise UserError(f"These scans have no grades by {reference!r}. Readers with grades here: {names}.")
    return matches[0]


def reference_in_words(reference: str, others: Sequence[str] = ()) -> str:
    """Word it for a list or a report. The version is named only where one of the `others` would read the same."""
    name, item = split_reference(reference)
    if item == DIAGNOSIS:
        return "the adjudicated grades" if name == ADJUDICATED else f"grades by {name}"
    if all(other == reference or _without_version(other) != _without_version(reference) for other in others):
        item = item.partition("@")[0]
    return f"the adjudicated answers to {item}" if name == ADJUDICATED else f"answers to {item} by {name}"


def _without_version(reference: str) -> str:
    name, item = split_reference(reference)
    return name if item == DIAGNOSIS else f"{name}:{item.partition('@')[0]}"
