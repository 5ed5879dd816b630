"""A model's embeddings give a map of the scans, and each scan's nearest neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from octreview.analysis.cohort import Cohort
from octreview.domain.patient_id import person_of
from octreview.domain.prediction import ModelId
from octreview.errors import UserError
from octreview.review.entry import Entry

FEWEST_SHOWN = 5
MOST_SHOWN = 10_000
LANDMARKS = 1500  # t-SNE places so many in a few seconds; the others go beside their nearest
NEIGHBOURS = 3
MOST_SIMILAR = 20


@dataclass(frozen=True)
class ScanMap:
    entries: list[Entry]
    places: NDArray  # (scans, 2)
    out_of: int  # the number of scans from which the entries were drawn


def map_of(cohort: Cohort) -> ScanMap:
    from sklearn.manifold import TSNE

    total = len(cohort.classified)
    if total < FEWEST_SHOWN:
        return ScanMap([], np.empty((0, 2)), total)
    order = np.random.default_rng(0).permutation(total)[:MOST_SHOWN]
    entries = [cohort.classified[index] for index in order]
    vectors = _centred_embeddings(entries, cohort.question.model)
    landmarks, others = vectors[:LANDMARKS], vectors[LANDMARKS:]
    tsne = TSNE(perplexity=min(30, (len(landmarks) - 1) / 3), max_iter=500, init="random", random_state=0)
    landmark_places = tsne.fit_transform(landmarks)
    nearest = np.argpartition(-others @ landmarks.T, NEIGHBOURS)[:, :NEIGHBOURS]
    other_places = np.median(landmark_places[nearest], 1)
    return ScanMap(entries, np.concatenate([landmark_places, other_places]), total)


def most_similar(entry: Entry, among: Sequence[Entry], model: ModelId) -> list[Entry]:
    """Return the scan and then its nearest neighbours. The same person's would crowd out the rest, so they stay out."""
    candidates = [other for other in among if model in other.predictions and other is not entry]
    if person := person_of(entry.scan):
        candidates = [other for other in candidates if person_of(other.scan) != person]
    vectors = _centred_embeddings([entry, *candidates], model)
    nearest = np.argsort(-vectors[1:] @ vectors[0])[:MOST_SIMILAR]
    return [entry, *(candidates[index] for index in nearest)]


def _centred_embeddings(entries: Sequence[Entry], model: ModelId) -> NDArray[np.float32]:
    """Subtract the embeddings' mean, and give them unit length again."""
    vectors = np.array([(entry.predictions.get(model) or entry.declined[model]).embedding for entry in entries])
    if not vectors.any():
        raise UserError("A predictions file holds no embeddings. Choose a model that runs here in the Analysis tab.")
    vectors = vectors - vectors.mean(0)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
