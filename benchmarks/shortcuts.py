"""Does a model lean on white border wedges or on a scan's width? Measured on the scans it never saw.

python benchmarks/shortcuts.py ../shared/data/kermany [--model cascade]
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import binary_dilation, binary_opening

from octreview.cache import Cache
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel
from octreview.scans.depth import Pixels
from octreview.scans.folder import ScanFolder


def wedges_blackened(pixels: Pixels) -> Pixels:
    white = binary_dilation(binary_opening(np.pad(pixels, 8, "edge") > 245, np.ones((9, 9))), iterations=2)
    return np.where(white[8:-8, 8:-8], 0, pixels)


def wedges_added(pixels: Pixels) -> Pixels:
    rows, columns = np.indices(pixels.shape)
    depth = 50 * columns / pixels.shape[1]
    return np.where((rows < depth) | (rows > len(pixels) - 50 + depth), 255, pixels)


def field_widened(pixels: Pixels) -> Pixels:
    """Half as much retina again, mirrored, as in a wider scan."""
    return np.pad(pixels, ((0, 0), (pixels.shape[1] // 4,) * 2), "reflect")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="moe")
    arguments = parser.parse_args()
    folder, model = ScanFolder(arguments.folder), SavedModel.open(arguments.model)
    predictor = Predictor(model, cache := Cache())
    scans = [
        reading.scan for reading in folder.check(folder.scans(), cache) if not model.card.has_seen(reading.digest, 0)
    ]

    def calls(source: ScanFolder) -> np.ndarray:
        return np.array([outcome.prediction.call for outcome in predictor.predict_all(source, scans)])

    original = calls(folder)
    changes: list[Callable[[Pixels], Pixels]] = [wedges_blackened, wedges_added, field_widened]
    for change in changes:
        with tempfile.TemporaryDirectory() as scratch:
            for scan in scans:
                (path := Path(scratch, scan.path)).parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(change(folder.read(scan).pixels)).save(path, "BMP")
            same = np.sum(calls(ScanFolder(Path(scratch))) == original)
        print(f"{change.__name__}: same call on {same} of {len(scans)}")


if __name__ == "__main__":
    main()
