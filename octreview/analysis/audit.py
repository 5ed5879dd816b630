"""Faults of a data set: copies, conflicting labels, patients in several subsets, and labels that look wrong."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from octreview.analysis.cohort import Cohort, Question, gather
from octreview.cache import Cache
from octreview.review.entry import Entry
from octreview.scans.folder import ScanFolder
from octreview.scans.labels import subset_of
from octreview.scans.near_duplicates import look_alikes
from octreview.support.parallel import Progress

Group = list[Entry]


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
    """Copies are sought among all listed scans, whether or not the model learned from them."""
    entries = question.listed
    contents, families = look_alikes(folder, [entry.scan for entry in entries], cache, progress)
    content, family = dict(zip(entries, contents, strict=True)), dict(zip(entries, families, strict=True))
    readable = [entry for entry in entries if content[entry]]
    alike = _groups(readable, family.__getitem__)

    def reference(entry: Entry) -> str:
        return entry.work.reference(question.reference) if question.reference else entry.scan.label

    def subset(entry: Entry) -> str:
        return subset_of(entry.scan.path)

    cohort = gather(replace(question, unseen_only=True))
    return Audit(
        question,
        _groups(readable, content.__getitem__),
        _mixed(alike, content.__getitem__),
        _mixed(alike, reference),
        _mixed(alike, subset),
        _mixed(_groups((entry for entry in entries if entry.scan.patient), lambda entry: entry.scan.patient), subset),
        suspect_labels(cohort),
        len(cohort.entries),
    )


def _groups(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> list[Group]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return [group for group in groups.values() if len(group) > 1]


def _mixed(groups: Sequence[Group], key: Callable[[Entry], str]) -> list[Group]:
    return [group for group in groups if len(set(map(key, group)) - {""}) > 1]


def suspect_labels(cohort: Cohort) -> Group:
    """As in confident learning: scans called another class at least as surely as that class's own scans are on
    average, ranked by how little the model believes their label."""
    scored, scans = cohort.scored, np.arange(len(cohort.entries))
    belief, confidence = scored.probabilities[scans, scored.truth], scored.probabilities[scans, scored.calls]
    counts = np.bincount(scored.truth, minlength=len(scored.classes))
    usual = np.where(counts, np.bincount(scored.truth, belief, len(counts)) / np.maximum(counts, 1), 0.5)
    suspects = np.flatnonzero((scored.calls != scored.truth) & (confidence >= usual[scored.calls]))
    return [cohort.entries[index] for index in suspects[np.argsort(belief[suspects], kind="stable")]]
