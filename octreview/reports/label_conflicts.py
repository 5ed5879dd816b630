"""Scans with the very same pixels under another label, which explain an error better than the model does."""

from collections import defaultdict

import numpy as np

from octreview.analysis.cohort import Question
from octreview.reports.figures import joined
from octreview.review.entry import Entry
from octreview.scans.folder import ScanFolder

SAME = 0.9999  # such scans have all but the same embedding, so only those few need reading


class Twins:
    def __init__(self, question: Question, folder: ScanFolder) -> None:
        self._question, self._folder = question, folder
        self._truths: dict[tuple[str, int], set[str]] = defaultdict(set)
        samples = {}
        for entry in question.everything:
            if question.model in entry.predictions and (truth := question.truth_of(entry)):
                self._truths[_content(entry)].add(truth)
                samples[_content(entry)] = entry
        self._samples = list(samples.values())
        self._vectors = np.array([entry.predictions[question.model].embedding for entry in self._samples])
        self._found: dict[tuple[str, int], set[str]] = {}

    def of(self, entry: Entry) -> str:
        """A sentence, or nothing."""
        question = self._question
        if (content := _content(entry)) not in self._found:
            near = np.flatnonzero(self._vectors @ entry.predictions[question.model].embedding > SAME)
            same = (other for other in map(self._samples.__getitem__, near) if self._same_pixels(entry, other))
            self._found[content] = {truth for other in same for truth in self._truths[_content(other)]}
        others = sorted(self._found[content] - {question.truth_of(entry)})
        return f"The same pixels have the {question.noun} {joined(*others, by=' and ')} elsewhere." if others else ""

    def _same_pixels(self, one: Entry, other: Entry) -> bool:
        if _content(one) == _content(other):
            return True
        first, second = (self._folder.read(each.scan).pixels for each in (one, other))
        return first is not None and second is not None and np.array_equal(first, second)


def _content(entry: Entry) -> tuple[str, int]:
    return entry.digest, entry.scan.frame
