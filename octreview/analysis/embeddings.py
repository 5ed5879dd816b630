"""Scans as the model sees them: a map, and each scan's nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.analysis.cohort import Cohort
from octreview.domain.prediction import ModelId
from octreview.review.entry import Entry

MOST_SHOWN = 10_000
LANDMARKS = 1500  # t-SNE places so many in a few seconds; the others go beside their nearest
NEIGHBOURS = 3
FEWEST = 5
MOST_SIMILAR = 20


@dataclass(frozen=True)
class ScanMap:
    entries: list[Entry]
    places: NDArray  # (scans, 2)
    out_of: int


def vectors_of(entries: Sequence[Entry], model: ModelId) -> NDArray[np.float32]:
    """Of unit length, around their own mean."""
    vectors = np.array([entry.predictions[model].embedding for entry in entries])
    vectors = vectors - vectors.mean(0)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def map_of(cohort: Cohort) -> ScanMap:
    from sklearn.manifold import TSNE

    if len(cohort.classified) < FEWEST:
        return ScanMap([], np.empty((0, 2)), len(cohort.classified))
    order = np.random.default_rng(0).permutation(len(cohort.classified))[:MOST_SHOWN]
    entries = [cohort.classified[index] for index in order]
    vectors = vectors_of(entries, cohort.question.model)
    landmarks = vectors[:LANDMARKS]
    places = TSNE(
        perplexity=min(30, (len(landmarks) - 1) / 3), max_iter=500, init="random", random_state=0
    ).fit_transform(landmarks)
    nearest = np.argpartition(-vectors[LANDMARKS:] @ landmarks.T, NEIGHBOURS)[:, :NEIGHBOURS]
    return ScanMap(entries, np.concatenate([places, np.median(places[nearest], 1)]), len(cohort.classified))


def most_similar(entry: Entry, among: Sequence[Entry], model: ModelId) -> list[Entry]:
    """The scan itself, then its nearest. The same patient's other scans would crowd out the rest, so they stay out."""
    patient, volume = entry.scan.patient, entry.scan.volume
    others = [
        each
        for each in among
        if model in each.predictions and each is not entry
        if not (patient and each.scan.patient == patient)
        and not (volume and each.scan.volume == volume and not each.scan.patient)
    ]
    vectors = vectors_of([entry, *others], model)
    return [entry, *(others[index] for index in np.argsort(-vectors[1:] @ vectors[0])[:MOST_SIMILAR])]
