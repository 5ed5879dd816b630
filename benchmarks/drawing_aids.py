"""Score the cyst tool and the line that follows an edge against graders' outlines.

python benchmarks/drawing_aids.py FOLDER [--fluid 1]

FOLDER has masks, and perhaps lines, beside its pictures. Each cyst of 100 pixels or more is clicked at its deepest
point. Each line gets a point on the grader's line every 50, 100 or 200 columns. No model takes part.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from harness import show
from numpy.typing import NDArray
from scipy import ndimage

from octreview.domain.outline import LINES
from octreview.review.drawing.cyst import cyst_at
from octreview.review.drawing.lines import along_edge
from octreview.scans.folder import ScanFolder
from octreview.scans.given_outlines import find_outline_files, read_lines, read_mask

LEAST_PIXELS = 100
STEPS = (50, 100, 200)


def cyst_scores(pixels: NDArray, fluid: NDArray) -> Iterator[tuple[float, float]]:
    """Give each click's Dice with its cyst, and the share of the selection that is fluid. A refusal has 0 and NaN."""
    cysts, count = ndimage.label(fluid)
    depths = ndimage.distance_transform_edt(fluid)
    for number in range(1, count + 1):
        cyst = cysts == number
        if cyst.sum() < LEAST_PIXELS:
            continue
        row, column = ndimage.maximum_position(depths, cyst)
        found = cyst_at(pixels, (column + 0.5, row + 0.5))
        if found is None:
            yield 0, np.nan
        else:
            yield 2 * (found & cyst).sum() / (found.sum() + cyst.sum()), fluid[found].mean()


def line_errors(pixels: NDArray, line: int, heights: NDArray, step: int) -> Iterator[tuple[float, float]]:
    """Give each stretch's mean error in rows, and that of a straight line between the same points."""
    for first, last in pairwise(np.flatnonzero(np.isfinite(heights))[::step]):
        true = heights[first : last + 1]
        followed = np.array(along_edge(pixels, line, (first + 0.5, true[0]), (last + 0.5, true[-1])))[:, 1]
        straight = np.linspace(true[0], true[-1], len(true))
        yield np.nanmean(np.abs(followed - true)), np.nanmean(np.abs(straight - true))


def measure(path: Path, fluid_numbers: list[int]) -> dict[str, float]:
    folder = ScanFolder(path)
    scans = folder.scans()
    clicks = []
    errors = defaultdict(list)
    for scan, files in zip(scans, find_outline_files(folder.root, scans), strict=True):
        pixels = folder.read(scan).pixels
        if files.mask:
            clicks += cyst_scores(pixels, np.isin(read_mask(folder.root, files), fluid_numbers))
        lines = read_lines(folder.root / files.lines, pixels.shape[1]).lines if files.lines else []
        for line, heights in enumerate(lines):
            for step in STEPS:
                errors[f"{LINES[line]}_{step}"] += line_errors(pixels, line, heights, step)
    result = {}
    if clicks:
        dice, share = np.transpose(clicks)
        result = {"cysts": len(dice), "median_dice": np.median(dice), "refused": np.isnan(share).mean()}
        result["mostly_outside_the_fluid"] = (share < 0.5).mean()
    for name, stretches in errors.items():
        if stretches:
            result[f"{name}_error"], result[f"{name}_error_if_straight"] = np.mean(stretches, axis=0, dtype=float)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fluid", type=int, nargs="+", default=[1], help="the masks' numbers for fluid")
    arguments = parser.parse_args()
    show(measure(arguments.folder, arguments.fluid))


if __name__ == "__main__":
    main()
