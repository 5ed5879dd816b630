"""Measure how well a model's card recognises changed copies of its training scans, and what it takes for one in error.

python benchmarks/seen.py TRAINING_FOLDER [OTHER_FOLDER]... [--model cascade] [--every 5]
"""

import argparse
import io
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from octreview.cache import Cache
from octreview.imaging.fingerprint import SKETCH_BYTES, Fingerprint, SketchIndex, fingerprint_of
from octreview.models.card import Card
from octreview.models.saved import SavedModel
from octreview.models.seen import matches_of
from octreview.scans.decoding.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.scans.near_duplicates import fingerprints_of

LARGE_CARD = 60_000


def as_jpeg(image: Image.Image, quality: int) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file)


def scaled(image: Image.Image, factor: float, method: Image.Resampling = Image.Resampling.BICUBIC) -> Image.Image:
    return image.resize((round(factor * image.width), round(factor * image.height)), method)


CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "Another lossless format": lambda image: image,
    "JPEG, quality 75": lambda image: as_jpeg(image, 75),
    "JPEG, quality 30": lambda image: as_jpeg(image, 30),
    "Half the size, as JPEG": lambda image: as_jpeg(scaled(image, 0.5), 75),
    "Half the size, by nearest pixel": lambda image: scaled(image, 0.5, Image.Resampling.NEAREST),
    "Twice the size": lambda image: scaled(image, 2),
    "224 by 224, as JPEG": lambda image: as_jpeg(image.resize((224, 224)), 75),
    "Brighter by 20% and 10 levels": lambda image: image.point(lambda level: round(1.2 * level + 10)),
    "Darker by 15% and 12 levels": lambda image: image.point(lambda level: round(0.85 * level - 12)),
    "Cropped by 2% a side": lambda image: image.crop((np.array([0.02, 0.02, 0.98, 0.98]) * (image.size * 2)).tolist()),
}


def measure_recall(card: Card, folder: ScanFolder, every: int, cache: Cache) -> None:
    scans = folder.scans()
    digests = digests_of([folder.root / scan.path for scan in scans], cache)
    learned = [scan for scan, digest in zip(scans, digests, strict=True) if card.has_seen(digest, scan.frame)]
    fingerprints: dict[str, list[Fingerprint]] = {name: [] for name in CHANGES}
    for scan in learned[::every]:
        image = Image.fromarray(folder.read(scan).pixels)
        for name, change in CHANGES.items():
            fingerprints[name].append(fingerprint_of(np.asarray(change(image))))
    for name, changed in fingerprints.items():
        found = [match for match in matches_of(card, changed) if match]
        unlocking = sum(bool(match.source_keys) for match in found)
        print(f"{name}: {len(found)} of {len(changed)} recognised; {unlocking} unlock the patients")


def list_other_matches(card: Card, folder: ScanFolder, cache: Cache) -> None:
    """A match with a file that the card does not list is a true copy or an error, so each is named for a look."""
    scans = folder.scans()
    digests = digests_of([folder.root / scan.path for scan in scans], cache)
    others = [scan for scan, digest in zip(scans, digests, strict=True) if not card.has_seen(digest, scan.frame)]
    matches = matches_of(card, fingerprints_of(folder, others, cache))
    matched = [scan.path for scan, match in zip(others, matches, strict=True) if match]
    print(f"{folder.path.name}: {len(matched)} of {len(others)} other scans match {matched}")


def time_large_card() -> None:
    random = np.random.default_rng(0)
    index = SketchIndex([random.bytes(LARGE_CARD * SKETCH_BYTES)])
    sketches = [random.bytes(SKETCH_BYTES) for _ in range(2000)]
    start = time.process_time()
    for sketch in sketches:
        index.find(sketch)
    print(f"A card of {LARGE_CARD:,} scans takes {1000 * (time.process_time() - start) / len(sketches):.2f} ms a scan")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default="moe")
    parser.add_argument("--every", type=int, default=5, help="change only every so many training scans")
    arguments = parser.parse_args()
    card = SavedModel.open(arguments.model).card
    cache = Cache()
    measure_recall(card, ScanFolder(arguments.folders[0]), arguments.every, cache)
    for path in arguments.folders:
        list_other_matches(card, ScanFolder(path), cache)
    time_large_card()


if __name__ == "__main__":
    main()
