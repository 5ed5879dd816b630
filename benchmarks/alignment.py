"""This measures how well real localizers are aligned after a known motion, and that other eyes are refused.

Run it as `python benchmarks/alignment.py FOLDER`, on a folder of volumes with localizers.
"""

import sys
import time
from itertools import permutations
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "helpers"))

from fundus import error_mm, photographed_again

from octreview.anatomy.motion import Motion
from octreview.anatomy.registration import can_be_registered, register
from octreview.domain.acquisition import Localizer
from octreview.review.measuring.folder_measurement import series_of
from octreview.scans.acquisition import read_acquisition
from octreview.scans.folder import ScanFolder

TRIALS = 10
# The largest shift in millimetres, turn in degrees and change of scale, and the noise in grey levels.
CONDITIONS = {
    "usual": (0.5, 4, 0.01, 10),
    "hard": (1.5, 12, 0.04, 30),
    "very noisy": (1.5, 12, 0.04, 80),
    "out of range": (5, 60, 0.2, 10),
}


def random_motion(random: np.random.Generator, shift_mm: float, degrees: float, scaling: float) -> Motion:
    right, down, turn, scale = random.uniform(-1, 1, 4) * (shift_mm, shift_mm, degrees, scaling)
    return Motion.about((4.5, 4.5), turn, (right, down), 1 + scale)


def measure_same_eyes(localizers: list[Localizer], random: np.random.Generator) -> None:
    for name, (*limits, noise) in CONDITIONS.items():
        errors, seconds = [], []
        for localizer in localizers * TRIALS:
            motion = random_motion(random, *limits)
            first = photographed_again(localizer, Motion(), random, noise)
            second = photographed_again(localizer, motion, random, noise)
            start = time.process_time()
            found = register(first, second)
            seconds.append(time.process_time() - start)
            if found:
                errors.append(1000 * error_mm(found.motion, motion))
        figures = f", median error {np.median(errors):.0f} µm, worst {max(errors):.0f} µm" if errors else ""
        print(f"{name}: {len(errors)} of {len(seconds)} aligned{figures}; {np.median(seconds):.2f} s of CPU each")


def measure_other_eyes(localizers: list[Localizer], random: np.random.Generator) -> None:
    mirrored = [Localizer(localizer.pixels[:, ::-1].copy(), localizer.spacing) for localizer in localizers]
    pairs = list(permutations(localizers + mirrored, 2)) * 2
    accepted = 0
    for first, second in pairs:
        motion = random_motion(random, *CONDITIONS["usual"][:3])
        if register(photographed_again(first, Motion(), random, 5), photographed_again(second, motion, random, 5)):
            accepted += 1
    print(f"other eyes and mirror images: {accepted} of {len(pairs)} aligned")


def main() -> None:
    folder = ScanFolder(Path(sys.argv[1]))
    found = [read_acquisition(folder, series).localizer for series in series_of(list(folder.walk()))]
    localizers = [localizer for localizer in found if localizer and can_be_registered(localizer)]
    print(f"{len(localizers)} localizers")
    random = np.random.default_rng(0)
    measure_same_eyes(localizers, random)
    measure_other_eyes(localizers, random)


if __name__ == "__main__":
    main()
