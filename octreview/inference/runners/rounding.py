"""This module bounds how far each precision may round a model's answers, and finds the scans where that matters.

A fast backend gives each answer together with variants of it, which lie as far off as rounding might have put it. If a
variant would be shown differently, the scan is a close call and goes to the reference.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from octreview.inference.answers import Answers, other_probabilities
from octreview.inference.backends.backend import Precision
from octreview.inference.backends.proof import require_close
from octreview.inference.calibration import calls_of, confidence_of, is_other_disease, is_unsure, tempered
from octreview.models.card import Card
from octreview.models.cascade import Cascade
from octreview.models.network import Network, Output

LARGEST_CHANGE = 0.05  # of a probability, between a default answer and the reference's
NEGLIGIBLE = 1e-4  # a probability
FP32_MARGIN = 0.005
NOISE_DIRECTIONS = 8
ALLOWED_IN_EMBEDDING = 0.2
ALLOWED_IN_GATE = 0.01


class Margins(NamedTuple):
    """These bound what rounding is allowed to do. The first two routers always run in FP32."""

    classes: float = FP32_MARGIN  # in the log-odds between two classes
    last_router: float = FP32_MARGIN  # in the log-odds between two experts
    feature_noise: float = 0  # a cascade's, in place of `classes`: a standard deviation of its standardised features


# These are about twice the most that real scans have needed. FP16's are an eighth of what bfloat16 needed.
MARGINS: dict[Precision, Margins] = {
    "FP32": Margins(),
    "FP16": Margins(classes=0.05, last_router=0.2, feature_noise=0.125),
    "int8": Margins(classes=0.25, last_router=1.5),
}


def feature_noise(network: Network, margins: Margins) -> Tensor | None:
    """A cascade's heads are steep for some scans and flat for others, so no one margin on their output would do."""
    if not isinstance(network, Cascade) or not margins.feature_noise:
        return None
    noise = margins.feature_noise * np.random.RandomState(0).standard_normal((NOISE_DIRECTIONS, network.width))
    return torch.from_numpy(np.concatenate([noise, -noise])).float()


def variants_of(output: Output, network: Network, margins: Margins, noise: Tensor | None) -> tuple[Tensor, Tensor]:
    """Return the variants' logits and pooled features, each as (scans, variants, values)."""
    margin = margins.classes if noise is None else FP32_MARGIN
    shifts = margin * torch.eye(output.logits.shape[1], device=output.logits.device)
    logits = output.logits[:, None] + torch.cat([shifts, -shifts])
    pooled = output.pooled[:, None].expand(-1, logits.shape[1], -1)
    if noise is None:
        return logits, pooled
    noisy = output.pooled[:, None] + noise
    noisy_logits = network.get_submodule("heads")(noisy.flatten(0, 1)).unflatten(0, noisy.shape[:2])
    return torch.cat([logits, noisy_logits], 1), torch.cat([pooled, noisy], 1)


def close_calls(answers: Answers, variants: Answers, card: Card, margins: Margins) -> NDArray[np.bool_]:
    """Mark the scans whose class, status or expert path could change, or whose probabilities could move far."""
    close = ~np.isfinite(answers["probabilities"]).all(1)  # FP16 can overflow
    shown, shown_decisions = _as_shown(answers.repeat(variants.shape[1]), card)
    moved, moved_decisions = _as_shown(variants.ravel(), card)
    differs = (moved_decisions != shown_decisions).any(1)
    differs |= np.abs(moved - shown).max(1) > LARGEST_CHANGE
    close |= differs.reshape(variants.shape).any(1)
    if answers["routes"].size:
        ranked = np.log(np.sort(answers["routes"]).clip(min=NEGLIGIBLE))
        leads = ranked[:, :, -1] - ranked[:, :, -2]
        close |= leads[:, :-1].min(1) < FP32_MARGIN
        close |= leads[:, -1] < margins.last_router
    return close


def _as_shown(answers: Answers, card: Card) -> tuple[NDArray, NDArray]:
    """Return the calibrated probabilities, and the decisions that make up each scan's call and status."""
    probabilities = tempered(answers["probabilities"], card.calibration.temperature, card)
    confidence = confidence_of(probabilities, card)
    other = other_probabilities(answers, card)
    calls = calls_of(probabilities, card)
    decisions = [calls, is_unsure(confidence, other, card), is_other_disease(calls, confidence, other, card)]
    return probabilities, np.column_stack(decisions)


def compare_answers(found: Answers, variants: Answers, expected: Answers, margins: Margins) -> None:
    """Raise `Mismatch` unless the reference's answers lie within the margins, on which `close_calls` relies."""
    require_close("the gate's score", np.abs(found["familiarity"] - expected["familiarity"]).max(), ALLOWED_IN_GATE)
    for answer, answer_variants, reference in zip(found, variants, expected, strict=True):
        if answer["routes"].size:
            changes = _change_of_log_odds(answer["routes"], reference["routes"])
            require_close("an early router's log-odds", changes[:-1].max(), FP32_MARGIN)
            require_close("the last router's log-odds", changes[-1], margins.last_router)
            if not np.array_equal(answer["routes"].argmax(1), reference["routes"].argmax(1)):
                continue  # a near tie is a close call, whose fast answer is never used
        allowed = _change_of_log_odds(answer_variants["probabilities"], answer["probabilities"]).max(
            initial=FP32_MARGIN
        )
        change = _change_of_log_odds(answer["probabilities"], reference["probabilities"])
        require_close("a class's log-odds", float(change), allowed)
        distance = np.linalg.norm(answer["embedding"] - reference["embedding"])
        require_close("an embedding", float(distance), ALLOWED_IN_EMBEDDING)


def _change_of_log_odds(found: NDArray, expected: NDArray) -> NDArray:
    """Return the largest change between any two choices along the last axis."""
    changes = np.log((found + NEGLIGIBLE) / (expected + NEGLIGIBLE))
    return changes.max(-1) - changes.min(-1)
