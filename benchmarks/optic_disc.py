"""Count the scans of each folder that are taken for the optic disc, as they are and as other scanners would show them.

python benchmarks/optic_disc.py FOLDER... [--held-out] [--changed]
"""

import argparse
import sys
import time
from pathlib import Path

from octreview.imaging.drawn.distortions import CHANGES, distorted
from octreview.imaging.optic_disc import crosses_optic_disc
from octreview.models.saved import SavedModel
from octreview.scans.folder import ScanFolder

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--held-out", action="store_true", help="only patients that the detector did not learn from")
    parser.add_argument("--changed", action="store_true", help="each scan also under one of the changes, in turn")
    arguments = parser.parse_args()
    framing = SavedModel.open("moe").card.network.framing
    changes = list(CHANGES.values())[1:]
    for folder in map(ScanFolder, arguments.folders):
        scans = folder.scans()
        if arguments.held_out:
            sys.path.append(str(Path(__file__).parents[1] / "scripts"))
            from train_disc_detector import is_held_out

            scans = [scan for scan in scans if is_held_out(Path(scan.path))]
        found, found_changed, seconds = [], [], 0.0
        for number, scan in enumerate(scans):
            pixels = folder.read(scan).pixels
            frame = framing.framed(pixels)
            start = time.process_time()
            if crosses_optic_disc(frame):
                found.append(scan.path)
            seconds += time.process_time() - start
            change = changes[number % len(changes)]
            if arguments.changed and crosses_optic_disc(framing.framed(distorted(pixels, change, number))):
                found_changed.append(scan.path)
        print(f"{folder.path}: {len(found)} of {len(scans)} {found}, {1000 * seconds / len(scans):.2f} ms a scan")
        if arguments.changed:
            print(f"    changed: {len(found_changed)} {found_changed}")
