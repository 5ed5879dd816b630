"""Ways to narrow any worklist. A filter that lets everything through is None."""

import re
from collections.abc import Iterable
from functools import partial

from octreview.review.entry import Entry
from octreview.review.session import Session
from octreview.review.worklists import Keeps

PATIENT = "patient:"
CONFIDENCES = {"Under 60%": (0, 0.6), "Under 80%": (0, 0.8), "Under 90%": (0, 0.9), "90% or more": (0.9, 2)}


def class_filters(session: Session, labels: Iterable[str]) -> dict[str, Keeps]:
    filters: dict[str, Keeps] = {
        f"{card.name} says {name}": partial(_is_called, model, name)
        for model, card in enumerate(session.cards)
        for name in card.classes
    }
    filters |= {f"Graded {name}": partial(_is_graded, name) for name in session.classes}
    return filters | {f"Labelled {name}": partial(_is_labelled, name) for name in sorted(labels)}


def _is_called(model: int, name: str, entry: Entry) -> bool:
    return entry.call(model) == name


def _is_graded(name: str, entry: Entry) -> bool:
    return entry.grade == name


def _is_labelled(name: str, entry: Entry) -> bool:
    return entry.scan.label == name


def text_filter(text: str) -> Keeps | None:
    """Part of a name or patient, or after `patient:` exactly one patient."""
    wanted = text.strip().lower()
    if wanted.startswith(PATIENT):
        patient = wanted.removeprefix(PATIENT).strip()
        return lambda entry: entry.scan.patient.lower() == patient
    return (
        (lambda entry: wanted in (entry.alias or f"{entry.scan.path} {entry.scan.patient}").lower()) if wanted else None
    )


def confidence_filter(name: str) -> Keeps | None:
    """Of the first model's call."""
    if name not in CONFIDENCES:
        return None
    low, high = CONFIDENCES[name]
    return lambda entry: 0 in entry.predictions and low <= entry.predictions[0].confidence < high


def path_filter(text: str, model: int) -> Keeps | None:
    """`2-4-1`, `241`, `2-*-1` or just `2`."""
    experts = [(stage, int(each) - 1) for stage, each in enumerate(re.findall(r"[0-9*?]", text)[:3]) if each.isdigit()]

    def keeps(entry: Entry) -> bool:
        path = entry.predictions[model].routes.argmax(1) if model in entry.predictions else None
        return path is not None and all(path[stage] == expert for stage, expert in experts)

    return keeps if experts else None


def all_of(*filters: Keeps | None) -> Keeps:
    first, *rest = filter(None, filters)
    return (lambda entry: first(entry) and all(keeps(entry) for keeps in rest)) if rest else first
