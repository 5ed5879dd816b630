"""A reference names whose answers count as right, and to which question.

`Ann` and `adjudicated` stand for the diagnosis of each slice. Any other question with one choice follows a colon, as
in `Ann:irf`. Once checked, such a reference also names the question's version, so that a changed form cannot move it.
"""

from collections.abc import Iterable, Sequence

from octreview.domain.question import DIAGNOSIS, EYE_DIAGNOSIS, TAKES_ONE_CHOICE, Question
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
    """Word it for a sentence. The version is named only where one of the `others` would read the same."""
    name, _ = split_reference(reference)
    whose = "the adjudicated" if name == ADJUDICATED else f"{name}'s"
    return f"{whose} {_answers_in_words(reference, others)}"


def reference_title(reference: str, others: Sequence[str]) -> str:
    """Word it for a list of choices."""
    name, _ = split_reference(reference)
    answers = _answers_in_words(reference, others)
    return f"The adjudicated {answers}" if name == ADJUDICATED else f"{answers.capitalize()} by {name}"


def _answers_in_words(reference: str, others: Sequence[str]) -> str:
    _, item = split_reference(reference)
    if item == DIAGNOSIS:
        return "grades"
    if item == EYE_DIAGNOSIS:
        return "grades of the eye"
    if all(other == reference or _without_version(other) != _without_version(reference) for other in others):
        item = item.partition("@")[0]
    return f"answers to {item}"


def _without_version(reference: str) -> str:
    name, item = split_reference(reference)
    return name if item == DIAGNOSIS else f"{name}:{item.partition('@')[0]}"
