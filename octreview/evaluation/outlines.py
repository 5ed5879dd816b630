"""This scores outlines against given ones: Dice for each lesion, and the mean distance of each line."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from octreview.domain.outline import LINES, Lesion, Lines
from octreview.evaluation.metrics import Integers

REPLICATES = 2000
# Each figure is one sum over the scans divided by another, so a scan's score is a pair for each figure.
DICE = {lesion: f"dice_{lesion.name.lower()}" for lesion in Lesion}
LINE_ERRORS = {line: f"error_{line}" for line in LINES}
NORMAL_WITH_FLUID = "normal_with_fluid"
FIGURES = (*DICE.values(), *LINE_ERRORS.values(), NORMAL_WITH_FLUID)


def score_scan(
    found_mask: NDArray, found_lines: Lines, mask: NDArray, known: NDArray, lines: Lines, is_normal: bool
) -> NDArray:
    """`known` says, as (lesions, rows, columns), where `mask` can be believed. A line counts where both have it."""
    pairs = []
    for lesion, is_known in zip(Lesion, known, strict=True):
        found = (found_mask == lesion) & is_known
        wanted = (mask == lesion) & is_known
        pairs.append((2 * (found & wanted).sum(), found.sum() + wanted.sum()))
    for distances in np.abs(found_lines - lines):
        pairs.append((np.nansum(distances), np.isfinite(distances).sum()))
    has_fluid = np.isin(found_mask, (Lesion.IRF, Lesion.SRF)).any()
    pairs.append((is_normal and has_fluid, is_normal))
    return np.array(pairs, float)


def pooled(scores: NDArray) -> dict[str, float]:
    """Take scores as (scans, figures, 2). A figure that nothing was given for is left out."""
    sums = scores.sum(axis=0)
    return {name: float(top / bottom) for name, (top, bottom) in zip(FIGURES, sums, strict=True) if bottom}


def with_intervals(scores: NDArray, groups: Integers, seed: int = 0) -> dict[str, dict[str, Any]]:
    """Give each figure with its 95% interval from resampling patients."""
    _, groups = np.unique(groups, return_inverse=True)
    by_group = np.zeros((groups.max() + 1, *scores.shape[1:]))
    np.add.at(by_group, groups, scores)
    count = len(by_group)
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), REPLICATES)
    figures = {}
    for name, value in pooled(scores).items():
        pairs = by_group[:, FIGURES.index(name)]
        figures[name] = {"value": value}
        if np.count_nonzero(pairs[:, 1]) > 1:
            tops, bottoms = (draws @ pairs).T
            low, high = np.percentile(tops[bottoms > 0] / bottoms[bottoms > 0], [2.5, 97.5])
            figures[name] |= {"low": float(low), "high": float(high)}
    return figures


def in_words(figures: dict[str, float]) -> str:
    """Put the lesions' and lines' figures in a list for a sentence."""
    parts = [f"{lesion.name} Dice {figures[key]:.2f}" for lesion, key in DICE.items() if key in figures]
    parts += [f"{line.upper()} error {figures[key]:.1f} px" for line, key in LINE_ERRORS.items() if key in figures]
    return ", ".join(parts) or "no lesion and no line to score"
