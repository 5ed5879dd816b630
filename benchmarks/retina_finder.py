"""Compare the framing's versions: how well each finds the retina, how steady it is under noise, and how fast.

python benchmarks/retina_finder.py position FOLDER... [--segmenter M] [--every N]
python benchmarks/retina_finder.py steadiness FOLDER... [--model M] [--every N]

`position` takes the true lines from the `lines` or `masks` folder beside a folder named `images`, if they give the ILM.
Otherwise the segmenter's stand for them, unless it is in doubt. Each scan is measured as it is and under one hardship.
Errors are in retinal thicknesses. `steadiness` adds rounded Gaussian noise of one grey level, and runs a classifier.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from hard_scans import HARDSHIPS, LinedScan
from numpy.typing import NDArray
from PIL import Image
from sklearn.metrics import balanced_accuracy_score

from octreview.cache import Cache
from octreview.domain.classes import NORMAL
from octreview.domain.outline import BM, ILM
from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.framing import FINDERS
from octreview.imaging.frames.retina import REACH_ABOVE, REACH_BELOW, THICKNESS_QUANTILE, RetinaFrame
from octreview.imaging.optic_disc import crosses_optic_disc
from octreview.inference.engine import Engine
from octreview.inference.outliner import Outliner
from octreview.models.card import Card
from octreview.models.saved import SavedModel
from octreview.scans.folder import Reading, ScanFolder

RPE_IN_MASKS = 11  # only masks of all the layers have this value
PROBABILITY_GOAL = 0.05


def readings(paths: list[Path], every: int) -> Iterator[tuple[ScanFolder, Reading]]:
    for folder in map(ScanFolder, paths):
        for reading in map(folder.read, folder.scans()[::every]):
            if reading.pixels is not None:
                yield folder, reading


def published_lines(picture: Path) -> NDArray | None:
    """Return the ILM and Bruch's membrane as the data set gives them, if it does."""
    table = picture.parents[1] / "lines" / f"{picture.stem}.csv"
    if table.exists():
        rows = np.genfromtxt(table, delimiter=",", names=True)
        if "ilm" not in rows.dtype.names:
            return None
        lines = np.full((2, Image.open(picture).width), np.nan)
        lines[:, rows["x"].astype(int)] = rows["ilm"], rows["bm"]
        return lines
    mask_file = picture.parents[1] / "masks" / f"{picture.stem}.png"
    if not mask_file.exists():
        return None
    mask = np.asarray(Image.open(mask_file))
    has_rpe = (mask == RPE_IN_MASKS).any(axis=0)
    if not has_rpe.any():
        return None
    retina = mask > 0
    return np.where(has_rpe, [retina.argmax(axis=0), len(mask) - retina[::-1].argmax(axis=0)], np.nan)


def lined_scans(paths: list[Path], every: int, outliner: Outliner) -> Iterator[tuple[str, LinedScan]]:
    """Yield each B-scan whose lines are known over half its width, and whose lines they are."""
    for folder, reading in readings(paths, every):
        source = "published"
        lines = published_lines(folder.root / reading.scan.path)
        if lines is None:
            (outcome,) = outliner.predict(folder, [reading.scan])
            if not outcome.outline or outcome.outline.in_doubt:
                continue
            source = "segmenter's"
            lines = outcome.outline.lines[[ILM, BM]]
        box = reading.crop or find_bscan(reading.pixels)
        lines = lines[:, box.left : box.right] - box.top
        if np.isfinite(lines).all(axis=0).mean() > 0.5:
            yield source, LinedScan(reading.pixels[box.slices], lines)


def position_errors(scan: LinedScan, retina: RetinaFrame) -> tuple[bool, float, float]:
    """Return whether the frame holds all the visible retina, the baseline's RMS error, and the scale's log error."""
    height, width = scan.pixels.shape
    lines = scan.lines / height
    visible = (lines >= 0) & (lines <= 1)
    depths = lines - np.polyval(retina.baseline, np.linspace(-1, 1, width))
    thickness = np.nanquantile(lines[1] - lines[0], THICKNESS_QUANTILE)
    is_whole = depths[visible].min() >= -retina.above and depths[visible].max() <= retina.below
    baseline_error = np.sqrt(np.mean(depths[1, visible[1]] ** 2)) / thickness
    scale_error = np.log((retina.above + retina.below) / ((REACH_ABOVE + REACH_BELOW) * thickness))
    return is_whole, baseline_error, scale_error


def show_position(scans: Iterator[tuple[str, LinedScan]]) -> None:
    errors = defaultdict(list)
    for seed, ((source, scan), hardship) in enumerate(zip(scans, cycle(HARDSHIPS))):
        hard_scan = HARDSHIPS[hardship](scan, np.random.default_rng(seed))
        for version, (_, find) in FINDERS.items():
            errors[f"As they are, {source} lines", version].append(position_errors(scan, find(scan.pixels)))
            hard_errors = position_errors(hard_scan, find(hard_scan.pixels))
            errors[hardship, version].append(hard_errors)
            errors["Any hardship", version].append(hard_errors)
    print(f"{'':32}version  scans  in frame  baseline: mean, 95th  scale: median, SD")
    for (name, version), rows in sorted(errors.items()):
        is_whole, baseline, scale = np.array(rows).T
        print(
            f"{name:32}{version:7}{len(rows):7}{is_whole.mean():10.1%}{baseline.mean():16.3f}"
            f"{np.quantile(baseline, 0.95):6.2f}{np.median(scale):+13.3f}{scale.std():6.3f}"
        )


def frame_edges(retina: RetinaFrame, box: Box) -> NDArray:
    """Return the heights in the picture of the frame's top and bottom."""
    baseline = np.polyval(retina.baseline, np.linspace(-1, 1, 32))
    return box.top + box.height * np.array([baseline - retina.above, baseline + retina.below])


def noise_trial(reading: Reading, noisy: Pixels, version: int, engine: Engine, card: Card) -> dict:
    """Frame the scan, then its noisy copy anew, then that copy with the first frame's parameters."""
    find_box, find = FINDERS[version]
    size = card.network.framing.size
    box = reading.crop or find_box(reading.pixels)
    noisy_box = reading.crop or find_box(noisy)
    start = time.process_time()
    retina = find(reading.pixels[box.slices])
    found = time.process_time()
    frame = retina.framed(reading.pixels[box.slices], *size)
    framed = time.process_time()

    noisy_retina = find(noisy[noisy_box.slices])
    frames = [frame, noisy_retina.framed(noisy[noisy_box.slices], *size), retina.framed(noisy[box.slices], *size)]
    answers = engine.run(np.array(frames))
    clean, anew, held = answers["probabilities"]
    edges = frame_edges(retina, box)
    return {
        "find": found - start,
        "frame": framed - found,
        "rows": size[0] * np.abs(frame_edges(noisy_retina, noisy_box) - edges).mean() / np.mean(edges[1] - edges[0]),
        "levels": np.abs(frames[1].astype(float) - frame).mean(),
        "anew": np.abs(anew - clean).max(),
        "held": np.abs(held - clean).max(),
        "other_box": box != noisy_box,
        "other_route": (answers["routes"][0].argmax(axis=-1) != answers["routes"][1].argmax(axis=-1)).any(),
        "other_call": anew.argmax() != clean.argmax(),
        "call": card.classes[clean.argmax()],
        "label": reading.scan.label,
        "unfamiliar": answers["familiarity"][0] <= card.calibration.familiar_above,
        "disc": crosses_optic_disc(frame),
    }


def show_steadiness(scans: Iterator[tuple[ScanFolder, Reading]], model: SavedModel) -> None:
    engine = Engine(model, "cpu", exact=True)
    trials = defaultdict(list)
    for seed, (_, reading) in enumerate(scans):
        noise = np.random.default_rng(seed).standard_normal(reading.pixels.shape, np.float32).round()
        noisy = (reading.pixels + noise).clip(0, 255).astype(np.uint8)
        for version in FINDERS:
            trials[version].append(noise_trial(reading, noisy, version, engine, model.card))
    for version, rows in trials.items():
        print(f"\nVersion {version}, {len(rows)} scans")
        show_trials({name: np.array([row[name] for row in rows]) for name in rows[0]}, model.card)


def show_trials(trials: dict[str, NDArray], card: Card) -> None:
    print(f"  CPU ms to find {1000 * trials['find'].mean():.2f}, and to frame {1000 * trials['frame'].mean():.2f}")
    changes = {
        "rows": "The frame moves, in its rows",
        "levels": "Its pixels change, in grey levels",
        "anew": "A probability changes",
        "held": "The same, with the frame held",
    }
    for name, title in changes.items():
        values = trials[name]
        print(f"  {title:36}mean {values.mean():.4f}, 99th {np.quantile(values, 0.99):.3f}, most {values.max():.3f}")
    missed = trials["anew"] > PROBABILITY_GOAL
    counts = {
        f"Changes over {PROBABILITY_GOAL}": missed,
        "Of those, routed otherwise": missed & trials["other_route"],
        "Of those, cropped otherwise": missed & trials["other_box"],
        "Such changes with the frame held": trials["held"] > PROBABILITY_GOAL,
        "Cropped otherwise": trials["other_box"],
        "Called otherwise": trials["other_call"],
        "Unfamiliar": trials["unfamiliar"],
        "Optic disc": trials["disc"],
    }
    for title, flags in counts.items():
        print(f"  {title:36}{flags.sum()}")
    labels, calls = trials["label"], trials["call"]
    if set(labels) == set(card.classes):
        print(f"  {'Balanced accuracy':36}{balanced_accuracy_score(labels, calls):.1%}")
    if NORMAL in labels:
        print(f"  {'Normal against abnormal':36}{balanced_accuracy_score(labels == NORMAL, calls == NORMAL):.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["position", "steadiness"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default="moe")
    parser.add_argument("--segmenter", default="segmenter")
    parser.add_argument("--every", type=int, default=1, help="take every so-manyth scan")
    arguments = parser.parse_args()
    if arguments.measure == "position":
        outliner = Outliner(SavedModel.open_segmenter(arguments.segmenter), Cache(), "cpu")
        show_position(lined_scans(arguments.folders, arguments.every, outliner))
    else:
        show_steadiness(readings(arguments.folders, arguments.every), SavedModel.open(arguments.model))
