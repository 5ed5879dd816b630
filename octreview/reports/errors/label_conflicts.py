"""A label conflict is the very same pixels under another label, which explains an error better than the model does."""

from collections import defaultdict

import numpy as np

from octreview.analysis.cohort import Question
from octreview.review.entry import Entry
from octreview.scans.folder import ScanFolder

Content = tuple[str, int]  # a file's digest and a frame
# Scans with the same pixels have all but the same embedding, so only those few need reading.
LEAST_SIMILARITY = 0.9999


class LabelConflicts:
    """It looks through the whole folder, whatever the filter keeps."""

    def __init__(self, question: Question, folder: ScanFolder) -> None:
        self._question = question
        self._folder = folder
        self._labels_of_content: dict[Content, set[str]] = defaultdict(set)
        self._labels_of_pixels: dict[Content, set[str]] = {}  # filled as they are asked for
        one_of_each_content = {}
        for entry in question.everything:
            label = question.truth_of(entry)
            if label and entry.answer(question.model):
                self._labels_of_content[_content(entry)].add(label)
                one_of_each_content[_content(entry)] = entry
        self._candidates = list(one_of_each_content.values())
        self._embeddings = np.array([question.answer_of(entry).embedding for entry in self._candidates])

    def other_labels(self, entry: Entry) -> list[str]:
        """Return the labels other than its own that the scan's pixels have elsewhere."""
        content = _content(entry)
        if content not in self._labels_of_pixels:
            self._labels_of_pixels[content] = self._find_labels(entry)
        return sorted(self._labels_of_pixels[content] - {self._question.truth_of(entry)})

    def _find_labels(self, entry: Entry) -> set[str]:
        similarity = self._embeddings @ self._question.answer_of(entry).embedding
        labels = set(self._labels_of_content[_content(entry)])  # a predictions file has no embeddings to find more by
        for index in np.flatnonzero(similarity > LEAST_SIMILARITY):
            other = self._candidates[index]
            if self._have_same_pixels(entry, other):
                labels |= self._labels_of_content[_content(other)]
        return labels

    def _have_same_pixels(self, one: Entry, other: Entry) -> bool:
        if _content(one) == _content(other):
            return True
        first = self._folder.read(one.scan)
        second = self._folder.read(other.scan)
        return not (first.problem or second.problem) and np.array_equal(first.own_pixels, second.own_pixels)


def _content(entry: Entry) -> Content:
    return entry.digest, entry.scan.frame
