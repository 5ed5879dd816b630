"""Making probabilities mean what they say."""

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import NORMAL
from octreview.models.card import Card

TEMPERATURES = np.round(np.geomspace(0.25, 16, 121), 3)
ENOUGH_ERRORS = 30  # with fewer, a temperature that sharpens would rest on luck
TOLERATED_ERRORS = 0.02  # among the calls that are not marked unsure
MOST_UNSURE = 0.15
LEAST_THRESHOLD, MOST_THRESHOLD = 0.6, 0.9


def tempered(probabilities: NDArray, temperature: float, card: Card) -> NDArray:
    """(scans, classes). A cascade's stages are tempered one by one, so that no call changes."""
    if not card.staged:
        return _softened(probabilities, temperature)
    normal = card.classes.index(NORMAL)
    diseases = np.delete(probabilities, normal, 1)
    first = _softened(np.c_[diseases.sum(1), probabilities[:, normal]], temperature)
    return np.insert(first[:, :1] * _softened(diseases, temperature), normal, first[:, 1], 1)


def _softened(probabilities: NDArray, temperature: float) -> NDArray:
    powers = np.maximum(probabilities, 1e-30, dtype=float) ** (1 / temperature)
    return powers / powers.sum(1, keepdims=True)


def corrected(probabilities: NDArray, embeddings: NDArray, correction: NDArray) -> NDArray:
    """An adapted model's. It moves probability only among the classes that were graded, whose columns are not zero, so
    a disease that the clinic's grades lack is found as before."""
    graded, shifts = correction.any(0), embeddings @ correction[:-1] + correction[-1]
    if not graded.any():
        return probabilities
    result, own = probabilities.astype(float), probabilities[:, graded]
    result[:, graded] = own.sum(1, keepdims=True) * _softened(own * np.exp(shifts[:, graded]), 1)
    return result


def is_unsure(probabilities: NDArray, card: Card) -> NDArray[np.bool_]:
    confidence = probabilities[np.arange(len(probabilities)), calls_of(probabilities, card)]
    return confidence < card.calibration.unsure_below


def calls_of(probabilities: NDArray, card: Card) -> NDArray[np.int64]:
    return staged_calls(probabilities, card.classes.index(NORMAL)) if card.staged else probabilities.argmax(-1)


def staged_calls(probabilities: NDArray, normal: int) -> NDArray[np.int64]:
    """Stage one decides first, so a scan can be called a disease although NORMAL is its likeliest single class."""
    scores = probabilities.copy()
    scores[..., normal] = np.where(probabilities[..., normal] > 0.5, 2, -1)
    return scores.argmax(-1)


def fit_temperature(probabilities: NDArray, truth: NDArray, card: Card, may_sharpen: bool) -> float:
    candidates, scans = TEMPERATURES[may_sharpen | (TEMPERATURES >= 1)], np.arange(len(truth))
    likelihoods = [np.log(tempered(probabilities, each, card)[scans, truth]).mean() for each in candidates]
    return float(candidates[np.argmax(likelihoods)])


def fit_threshold(probabilities: NDArray, truth: NDArray, card: Card) -> float:
    """The least confidence above which few calls are wrong, unless that would mark too many."""
    calls = calls_of(probabilities, card)
    confidence = probabilities[np.arange(len(calls)), calls]
    order = np.argsort(-confidence, kind="stable")
    error_rates = (calls != truth)[order].cumsum() / np.arange(1, len(order) + 1)
    kept = max(np.flatnonzero(error_rates <= TOLERATED_ERRORS).max(initial=0), int((1 - MOST_UNSURE) * len(order)))
    return round(float(np.clip(confidence[order[kept]], LEAST_THRESHOLD, MOST_THRESHOLD)), 3)
