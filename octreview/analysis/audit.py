"""The audit finds copies, conflicting labels, patients in several subsets, and labels that look wrong."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from octreview.analysis.cohort import Cohort, Question, gather
from octreview.cache import Cache
from octreview.domain.patient_id import person_of
from octreview.review.entry import Entry
from octreview.scans.folder import ScanFolder
from octreview.scans.labels.from_paths import subset_of
from octreview.scans.near_duplicates import look_alikes
from octreview.support.parallel import Progress

Group = list[Entry]
THRESHOLD_OF_ABSENT_CLASS = 0.5


@dataclass(frozen=True)
class Audit:
    question: Question
    identical: list[Group]
    near_identical: list[Group]  # each holds at least two different files
    conflicting: list[Group]
    copies_across_subsets: list[Group]
    patients_across_subsets: list[Group]
    suspects: Group  # the likeliest error first
    judged: int  # scans that had an out-of-sample prediction


def audit(question: Question, folder: ScanFolder, cache: Cache, progress: Progress) -> Audit:
    """Audit the listed scans. Copies are sought among all of them, whether or not the model learned from them."""
    entries = question.listed
    contents, copy_numbers = look_alikes(folder, [entry.scan for entry in entries], cache, progress)
    content_of = dict(zip(entries, contents, strict=True))
    copy_number_of = dict(zip(entries, copy_numbers, strict=True))
    readable = [entry for entry in entries if content_of[entry]]
    copies = _groups(readable, lambda entry: copy_number_of[entry])
    unseen = gather(replace(question, unseen_only=True))
    return Audit(
        question,
        identical=_groups(readable, lambda entry: content_of[entry]),
        near_identical=_differing_in(copies, lambda entry: content_of[entry]),
        conflicting=_differing_in(copies, question.reference_of),
        copies_across_subsets=_differing_in(copies, _subset),
        patients_across_subsets=patients_across_subsets(entries),
        suspects=suspect_labels(unseen),
        judged=len(unseen.entries),
    )


def patients_across_subsets(entries: Sequence[Entry]) -> list[Group]:
    """Return the scans of each person who is in more than one subset. `P007` and `p7` count as one person."""
    attributed = [entry for entry in entries if person_of(entry.scan)]
    return _differing_in(_groups(attributed, lambda entry: person_of(entry.scan)), _subset)


def suspect_labels(cohort: Cohort) -> Group:
    """Return the scans whose label is probably wrong, the one that the model believes least first.

    As in confident learning, each is called another class at least as surely as that class's own scans are on average.
    """
    scored = cohort.scored
    rows = np.arange(len(cohort.entries))
    label_probability = scored.probabilities[rows, scored.truth]
    likeliest = scored.likeliest
    call_probability = scored.probabilities[rows, likeliest]
    class_sizes = np.bincount(scored.truth, minlength=len(scored.classes))
    class_means = np.bincount(scored.truth, label_probability, len(class_sizes)) / np.maximum(class_sizes, 1)
    thresholds = np.where(class_sizes, class_means, THRESHOLD_OF_ABSENT_CLASS)
    is_called_another_class = (scored.calls == likeliest) & (likeliest != scored.truth)
    suspects = np.flatnonzero(is_called_another_class & (call_probability >= thresholds[likeliest]))
    order = np.argsort(label_probability[suspects], kind="stable")
    return [cohort.entries[index] for index in suspects[order]]


def _subset(entry: Entry) -> str:
    return subset_of(entry.scan.path)


def _groups(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> list[Group]:
    """Return each group of two or more scans that share a key."""
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return [group for group in groups.values() if len(group) > 1]


def _differing_in(groups: Sequence[Group], key: Callable[[Entry], str]) -> list[Group]:
    """Keep the groups whose scans have different keys. An empty key is unknown, and differs from none."""
    return [group for group in groups if len(set(map(key, group)) - {""}) > 1]
