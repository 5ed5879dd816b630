"""An export often shows a fundus image beside its B-scan. That panel serves as the series' localizer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from octreview.imaging.depth import Pixels
from octreview.scans.decoding.decode import read_frame

SAME_IMAGE = 4  # grey levels by which the middle pixel of one fundus image may differ between two pictures


def fundus_panel(paths: Sequence[Path], frame: int) -> Pixels | None:
    """Return it with any text that it shows. `paths` has the file of each slice, and `frame` is that of the first."""
    first = read_frame(paths[0], frame)
    if first.fundus is None:
        return None
    fundus = first.pixels[first.fundus.slices]
    # Each picture marks its own slice on the image, and the median of three leaves those marks out.
    copies = [fundus]
    for path in {paths[len(paths) // 2], paths[-1]} - {paths[0]}:
        pixels = read_frame(path).pixels
        if pixels.shape == first.pixels.shape and _is_same_image(pixels[first.fundus.slices], fundus):
            copies.append(pixels[first.fundus.slices])
    return np.sort(copies, axis=0)[1] if len(copies) == 3 else fundus.copy()


def _is_same_image(one: Pixels, other: Pixels) -> bool:
    return bool(np.median(np.abs(one.astype(np.int16) - other)) <= SAME_IMAGE)
