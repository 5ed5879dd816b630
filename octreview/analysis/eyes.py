"""One model's calls on the scans of a volume or of an eye add up to one call."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from octreview.analysis.cohort import Question
from octreview.domain.classes import HEALTHY_CLASSES
from octreview.domain.patient_id import person_of
from octreview.domain.prediction import OTHER_DISEASE, UNFAMILIAR
from octreview.domain.scan import STACK, Scan
from octreview.domain.verdict import class_urgency
from octreview.domain.vocabulary import OTHER
from octreview.evaluation.summary import scored_call
from octreview.review.entry import Entry
from octreview.review.triage.evidence import evidence_of
from octreview.review.triage.rule import verdict_on


class Called(NamedTuple):
    call: str  # a column of the confusion matrix
    entry: Entry  # the scan that shows it best


def eyes_of(question: Question, entries: Iterable[Entry]) -> list[list[Entry]]:
    """Gather the scans of each eye at each visit.

    Where the side is unknown, a volume is an eye, and so are a patient's lone scans of one day that share a label.
    """

    def eye_key(entry: Entry) -> Hashable:
        scan = entry.scan
        person = person_of(scan)
        if not person:
            return entry
        if scan.eye:
            return person, scan.date, scan.eye
        if _is_slice(scan):
            return person, scan.date, scan.volume
        return person, scan.date, "", question.reference_of(entry)

    return _grouped(entries, eye_key)


def is_side_assumed(eye: Sequence[Entry]) -> bool:
    """Tell whether only their patient and label tie these scans together."""
    scan = eye[0].scan
    return len(eye) > 1 and not scan.eye and not _is_slice(scan)


def most_urgent(names: Iterable[str]) -> str:
    """Of labels or calls that are equally urgent, the most frequent wins."""
    counts = Counter(names)
    return min(counts, key=lambda name: (class_urgency(name), -counts[name], name))


def call_on_eye(question: Question, eye: Sequence[Entry]) -> str:
    """An eye takes the most urgent call among its series. It is unfamiliar only if all of them are."""
    series = _grouped(eye, lambda entry: entry.scan.volume if _is_slice(entry.scan) else entry)
    calls = [call_on_series(question, slices).call for slices in series]
    answered = [call for call in calls if call != UNFAMILIAR]
    return most_urgent(answered) if answered else UNFAMILIAR


def call_on_series(question: Question, slices: Sequence[Entry]) -> Called:
    """A volume gets the verdict that it would have with this model alone, so one stray slice does not decide."""
    if len(slices) == 1:
        return Called(question.call_of(slices[0]), slices[0])
    verdict = verdict_on(evidence_of(slices, {question.model: question.card}, signs=None))
    telling = slices[verdict.telling_slice]
    if not verdict.name:
        return Called(UNFAMILIAR, telling)
    call = scored_call(OTHER_DISEASE if verdict.name == OTHER else verdict.name, question.class_map)
    if call not in (*question.class_map.classes, OTHER_DISEASE):  # the model has no class NORMAL
        calls = Counter(question.call_of(entry) for entry in slices)
        call = max(calls, key=lambda name: (name in HEALTHY_CLASSES, calls[name]))
    return Called(call, telling)


def _is_slice(scan: Scan) -> bool:
    """The frames of an array need not be of one eye."""
    return bool(scan.volume) and scan.source != STACK


def _grouped(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return list(groups.values())
