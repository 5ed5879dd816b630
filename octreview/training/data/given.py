"""This reads what a folder gives a segmenter to learn of each scan: lines, a mask, that it is normal, or nothing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from octreview.domain.classes import NORMAL
from octreview.domain.outline import LINES, Lesion, Lines
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.scans.given_outlines import OutlineFiles, find_outline_files, read_lines, read_mask
from octreview.training.config.recipe import Masks

# In a segmenter's run, these stand where a classifier's labels do.
WITH_LINES, WITH_MASK, NOT_OUTLINED = "With lines", "With a mask", "Not outlined"


class Given(NamedTuple):
    """All is in the picture's own size."""

    mask: NDArray[np.uint8]
    known: NDArray[np.bool_]  # (lesions, rows, columns)
    maybe_ped: NDArray[np.bool_]
    lines: Lines
    without_retina: NDArray[np.bool_]  # for each column


def labelled_by_outlines(root: Path, scans: Sequence[Scan]) -> list[Scan]:
    """Give each scan, as its label, the most that is known of it."""
    labelled = []
    for scan, files in zip(scans, find_outline_files(root, scans), strict=True):
        if files.lines:
            label = WITH_LINES
        elif files.mask:
            label = WITH_MASK
        else:
            label = NORMAL if scan.label == NORMAL else NOT_OUTLINED
        labelled.append(replace(scan, label=label))
    return labelled


def read_given(root: Path, scan: Scan, files: OutlineFiles, size: tuple[int, ...], legend: Masks) -> Given:
    height, width = size
    mask = np.zeros(size, np.uint8)
    known = np.full((len(Lesion), height, width), scan.label == NORMAL)
    maybe_ped = np.zeros(size, bool)
    if files.mask:
        numbers = _checked_mask(root, files, legend)
        if numbers.shape != size:
            raise UserError(
                f"{files.mask} is {numbers.shape[1]} × {numbers.shape[0]}, but its scan is {width} × {height}."
            )
        for index, (lesion, named) in enumerate(zip(Lesion, (legend.irf, legend.srf, legend.ped), strict=True)):
            mask[np.isin(numbers, named)] = lesion
            if named:
                known[index] = ~np.isin(numbers, legend.unknown)
        maybe_ped = np.isin(numbers, legend.maybe_ped)
        known[Lesion.PED - 1] &= ~maybe_ped
    if files.lines:
        return Given(mask, known, maybe_ped, *read_lines(root / files.lines, width))
    return Given(mask, known, maybe_ped, np.full((len(LINES), width), np.nan, np.float32), np.zeros(width, bool))


def _checked_mask(root: Path, files: OutlineFiles, legend: Masks) -> NDArray:
    """Data sets number their masks differently, so a number that the legend lacks is never guessed at."""
    numbers = read_mask(root, files)
    unnamed = numbers[~np.isin(numbers, legend.numbers)]
    if unnamed.size:
        number = unnamed[0]
        raise UserError(
            f"{files.mask} holds the number {number}, which the recipe's legend lacks. "
            f"Say what it means, as in masks.irf=[{number}] or masks.background=[0,{number}]."
        )
    return numbers
