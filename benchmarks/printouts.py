"""Measure how well B-scans are found on composed printouts, and that lone scans are left as they are.

python benchmarks/printouts.py --scans FOLDER... --fundus FILE... [--pages 4] [--test] [--lone FOLDER...] [--model moe]

With --model, each B-scan that is found is classified, and its call is compared with that of the original scan.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image
from printout_layouts import LAYOUTS, TEST_LAYOUTS, Printer, Printout
from tabulate import tabulate

from octreview.cache import Cache
from octreview.imaging.panels import Panel, find_panels
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel
from octreview.scans.folder import ScanFolder

STYLES = ("grey", "false colour", "black on white", "paper")
INSIDE, OF_WIDTH = 0.9, 0.9  # a found panel lies so far within the true one, and has so much of its width
OF_DEPTH = 0.6  # a blank margin of the scan may be lost in a page of the same colour


def is_found(true: Panel, found: Panel) -> bool:
    shares = [found.box.width / true.box.width, found.box.height / true.box.height]
    across, down = reversed(shares) if true.turns else shares
    is_inside = found.box.share_within(true.box) > INSIDE
    return is_inside and across > OF_WIDTH and down > OF_DEPTH and found.turns == true.turns


def calls_of(predictor: Predictor, path: Path) -> list[str]:
    folder = ScanFolder(path)
    outcomes = predictor.predict(folder, list(folder.walk()))
    return [outcome.prediction.call if outcome.prediction else "" for outcome in outcomes]


def score(printout: Printout, predictor: Predictor | None, scratch: Path) -> Counter:
    found = find_panels(printout.picture)
    counts = Counter({"pages": 1, "B-scans": len(printout.panels)})
    calls = []
    if predictor:
        printout.picture.save(scratch / "page.bmp")
        calls = calls_of(predictor, scratch / "page.bmp")
    for true, scan in zip(printout.panels, printout.scans, strict=True):
        matches = [number for number, panel in enumerate(found) if is_found(true, panel)]
        counts["found"] += len(matches)
        if predictor and matches:
            scan.save(scratch / "scan.bmp")
            counts["same call"] += calls_of(predictor, scratch / "scan.bmp") == [calls[matches[0]]]
            counts["no call"] += not calls[matches[0]]
    counts["other panels"] = len(found) - counts["found"]
    counts["pages right"] = int(counts["found"] == len(found) == len(printout.panels))
    return counts


def measure_printouts(printer: Printer, layouts: list[str], pages: int, predictor: Predictor | None) -> None:
    totals: dict[str, Counter] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        for style in STYLES:
            for layout in layouts * pages:
                counts = score(printer.printout(layout, style), predictor, Path(scratch))
                for group in (layout, style, "All"):
                    totals[group].update(counts)
    columns = ["pages", "pages right", "B-scans", "found", "other panels", "same call", "no call"]
    rows = [[group, *(totals[group][column] for column in columns)] for group in (*layouts, *STYLES, "All")]
    print(tabulate(rows, ["", *columns]))


def measure_lone_scans(root: Path) -> None:
    folder = ScanFolder(root)
    scans = folder.scans()
    changed = sorted({scan.path for scan in scans if scan.frame or folder.read(scan).crop})
    print(f"{root}: {len(changed)} of {len({scan.path for scan in scans})} pictures are split or cut", *changed[:10])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scans", type=Path, nargs="+", default=[], help="each folder is drawn from equally often")
    parser.add_argument("--fundus", type=Path, nargs="+", default=[])
    parser.add_argument("--pages", type=int, default=4, help="of each layout in each style")
    parser.add_argument("--lone", type=Path, nargs="+", default=[])
    parser.add_argument("--test", action="store_true", help="take the layouts that no rule was fitted to")
    parser.add_argument("--model")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for root in arguments.lone:
        measure_lone_scans(root)
    if not arguments.scans:
        return
    random = np.random.default_rng(arguments.seed)
    scans = []
    for folder in arguments.scans:
        paths = [folder / scan.path for scan in ScanFolder(folder).scans()]
        scans += [Image.open(paths[index]).convert("L") for index in random.integers(len(paths), size=100)]
    printer = Printer(scans, [Image.open(path).convert("L") for path in arguments.fundus], random)
    with closing(Cache()) as cache:
        predictor = Predictor(SavedModel.open(arguments.model), cache) if arguments.model else None
        measure_printouts(printer, list(TEST_LAYOUTS if arguments.test else LAYOUTS), arguments.pages, predictor)


if __name__ == "__main__":
    main()
