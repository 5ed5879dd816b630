"""Calibration makes a model's probabilities mean what they say, and turns them into calls."""

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import NORMAL
from octreview.models.card import Card

TEMPERATURES = np.round(np.geomspace(0.25, 16, 121), 3)
ENOUGH_ERRORS = 30  # with fewer, a temperature that sharpens would rest on luck
TOLERATED_ERRORS = 0.02  # among the calls that are not marked unsure
MOST_UNSURE = 0.15  # as a share of all calls
LOWEST_THRESHOLD = 0.6
HIGHEST_THRESHOLD = 0.9
# Another scanner's normal scans look a little like another disease. Below these odds, NORMAL is only unsure.
ODDS_AGAINST_NORMAL = 4


def tempered(probabilities: NDArray, temperature: float, card: Card) -> NDArray:
    """Apply a temperature to (scans, classes). A cascade's stages are tempered one by one, so that no call changes."""
    if not card.staged:
        return _softened(probabilities, temperature)
    normal = card.classes.index(NORMAL)
    diseases = np.delete(probabilities, normal, axis=1)
    stage_one = _softened(np.column_stack([diseases.sum(1), probabilities[:, normal]]), temperature)
    stage_two = _softened(diseases, temperature)
    return np.insert(stage_one[:, :1] * stage_two, normal, stage_one[:, 1], axis=1)


def _softened(probabilities: NDArray, temperature: float) -> NDArray:
    powers = np.maximum(probabilities, 1e-30, dtype=float) ** (1 / temperature)
    return powers / powers.sum(1, keepdims=True)


def corrected(probabilities: NDArray, embeddings: NDArray, correction: NDArray) -> NDArray:
    """Apply an adapted model's correction.

    It moves probability only among the classes that were graded, whose columns are not zero. So a disease that the
    clinic's grades lack is found as before.
    """
    graded = correction.any(0)
    if not graded.any():
        return probabilities
    shifts = embeddings @ correction[:-1] + correction[-1]
    before = probabilities[:, graded]
    result = probabilities.astype(float)
    result[:, graded] = before.sum(1, keepdims=True) * _softened(before * np.exp(shifts[:, graded]), 1)
    return result


def confidence_of(probabilities: NDArray, card: Card) -> NDArray:
    """Return the probability of each scan's call."""
    return _probability_of(calls_of(probabilities, card), probabilities)


def is_other_disease(calls: NDArray, confidence: NDArray | float, other: NDArray | float, card: Card) -> NDArray:
    """Tell whether another disease takes the call's place. The classes share what `other` leaves."""
    normal = card.classes.index(NORMAL) if NORMAL in card.classes else None
    odds = np.where(calls == normal, ODDS_AGAINST_NORMAL, 1)
    return other > odds * confidence * (1 - other)


def is_unsure(confidence: NDArray | float, other: NDArray | float, card: Card) -> NDArray[np.bool_] | bool:
    return confidence * (1 - other) < card.calibration.unsure_below


def calls_of(probabilities: NDArray, card: Card) -> NDArray[np.int64]:
    """Return the index of the class that each scan is called."""
    if card.staged:
        return staged_calls(probabilities, card.classes.index(NORMAL))
    return probabilities.argmax(-1)


def staged_calls(probabilities: NDArray, normal: int) -> NDArray[np.int64]:
    """Stage one decides first, so a scan can be called a disease although NORMAL is its likeliest single class."""
    scores = probabilities.copy()
    scores[..., normal] = np.where(probabilities[..., normal] > 0.5, np.inf, -np.inf)
    return scores.argmax(-1)


def fit_temperature(probabilities: NDArray, truth: NDArray, card: Card, may_sharpen: bool) -> float:
    """Return the temperature under which the true classes are likeliest."""
    candidates = TEMPERATURES if may_sharpen else TEMPERATURES[TEMPERATURES >= 1]
    likelihoods = [
        np.log(_probability_of(truth, tempered(probabilities, temperature, card))).mean() for temperature in candidates
    ]
    return float(candidates[np.argmax(likelihoods)])


def fit_threshold(probabilities: NDArray, truth: NDArray, card: Card) -> float:
    """Return the least confidence above which few calls are wrong, unless that would mark too many as unsure."""
    calls = calls_of(probabilities, card)
    confidence = _probability_of(calls, probabilities)
    surest_first = np.argsort(-confidence, kind="stable")
    error_rates = (calls != truth)[surest_first].cumsum() / np.arange(1, len(calls) + 1)
    last_tolerated = np.flatnonzero(error_rates <= TOLERATED_ERRORS).max(initial=0)
    last_sure = max(last_tolerated, int((1 - MOST_UNSURE) * len(calls)))
    threshold = np.clip(confidence[surest_first[last_sure]], LOWEST_THRESHOLD, HIGHEST_THRESHOLD)
    return round(float(threshold), 3)


def _probability_of(classes: NDArray, probabilities: NDArray) -> NDArray:
    """Pick one class's probability for each scan."""
    return probabilities[np.arange(len(classes)), classes]
