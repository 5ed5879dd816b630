"""Score a segmenter's lines, masks and measurements against others', by the way that `octreview measure` takes.

python benchmarks/segmenter.py CHECK_FOLDER [--model M] [--device D] [--exact] [--only duke,drusen,cirrus,volumes]

The folder holds `duke`, `drusen`, `cirrus`, `cirrus-masks` and `volumes`. A declined scan counts as an empty mask, and
a column that only the reference has a line in is counted apart. The speed is from file to written outline, with an
empty cache and the model loaded.
"""

import argparse
import math
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from octreview.cache import Cache
from octreview.domain.outline import LINES, Lesion, OutlineOutcome
from octreview.inference.outliner import Outliner
from octreview.models.saved import SavedModel
from octreview.review.measuring.folder_measurement import measure_folder
from octreview.review.measuring.measurement import Measurement
from octreview.scans.folder import ScanFolder
from octreview.scans.outline_files import write_outline

SETS = ("duke", "drusen", "cirrus", "volumes")
CIRRUS_MASKS = {Lesion.IRF: "irf", Lesion.SRF: "srf", Lesion.PED: "drusen"}
HEALTHY_VOLUMES = ("heidelberg-healthy", "noisy-normal")
DRUSEN_HEIGHT_PX = 3  # how far the reference's RPE must stand above its usual height over BM
FLUIDS = (Lesion.IRF, Lesion.SRF)


class Run:
    """It measures folders, and keeps count of the scans and the time."""

    def __init__(self, outliner: Outliner, scratch: Path) -> None:
        self._outliner = outliner
        self._scratch = scratch
        self.scans = 0
        self.seconds = 0.0
        self.cpu_seconds = 0.0

    def measurements(self, path: Path) -> list[Measurement]:
        start, cpu_start = time.perf_counter(), time.process_time()
        folder = ScanFolder(path)
        measurements = []
        for measurement in measure_folder(folder, folder.scans(), self._outliner):
            for outcome in measurement.outcomes:
                write_outline(self._scratch, outcome)
            measurements.append(measurement)
        self.seconds += time.perf_counter() - start
        self.cpu_seconds += time.process_time() - cpu_start
        outcomes = outcomes_of(measurements)
        self.scans += len(outcomes)
        reasons = Counter(outcome.declined or outcome.problem for outcome in outcomes if not outcome.outline)
        in_doubt = sum(len(measurement.slices_in_doubt) for measurement in measurements)
        print(f"\n{path.parent.name}/{path.name}: {len(outcomes)} scans")
        show("Declined", f"{reasons.total()} {dict(reasons) or ''}")
        show("In doubt", str(in_doubt))
        return measurements


def show(name: str, figure: str) -> None:
    print(f"  {name:<42}{figure}", flush=True)


def outcomes_of(measurements: Sequence[Measurement]) -> list[OutlineOutcome]:
    return [outcome for measurement in measurements for outcome in measurement.outcomes]


def reference_file(folder: Path, outcome: OutlineOutcome, suffix: str) -> Path:
    return folder / f"{Path(outcome.scan.path).stem}{suffix}"


def reference_lines(folder: Path, outcome: OutlineOutcome) -> np.ndarray:
    return np.genfromtxt(reference_file(folder, outcome, ".csv"), delimiter=",", names=True)


def line_errors(outcome: OutlineOutcome, reference: np.ndarray, line: str) -> np.ndarray:
    """Return the signed error in each column where the reference has that line. It is NaN where ours has none."""
    known = reference[~np.isnan(reference[line])]
    if outcome.outline is None:
        return np.full(len(known), np.nan)
    return outcome.outline.lines[LINES.index(line), known["x"].astype(int)] - known[line]


def show_line_error(name: str, errors_by_scan: Sequence[np.ndarray]) -> None:
    errors = np.concatenate(errors_by_scan)
    missing = f"{np.isnan(errors).sum():,} of {len(errors):,} columns have no line"
    show(name, f"{np.nanmean(np.abs(errors)):.2f} px (signed {np.nanmean(errors):+.2f}; {missing})")


def overlaps(outcomes: Sequence[OutlineOutcome], folder: Path, lesion: Lesion) -> Iterator[tuple[int, int]]:
    """Yield the two terms of Dice for each scan that has a mask in the folder."""
    for outcome in outcomes:
        path = reference_file(folder, outcome, ".png")
        if path.exists():
            truth = np.asarray(Image.open(path)) > 0
            ours = outcome.outline.mask == lesion if outcome.outline else np.zeros_like(truth)
            yield 2 * (truth & ours).sum(), truth.sum() + ours.sum()


def show_dice(outcomes: Sequence[OutlineOutcome], folder: Path, lesion: Lesion) -> None:
    common, total = np.array(list(overlaps(outcomes, folder, lesion))).T
    by_scan = common[total > 0] / total[total > 0]
    figure = f"{common.sum() / total.sum():.3f} pooled, {by_scan.mean():.3f} by scan ({len(by_scan)} not both empty)"
    show(f"Dice for {lesion.name}, {len(total)} scans", figure)


def show_fluid(outcomes: Sequence[OutlineOutcome]) -> None:
    wet = [outcome for outcome in outcomes if outcome.outline and np.isin(outcome.outline.mask, FLUIDS).any()]
    show("Slices of healthy eyes with any fluid", f"{len(wet)} of {len(outcomes)}")


def score_duke(run: Run, check: Path) -> None:
    outcomes = outcomes_of(run.measurements(check / "duke/images"))
    references = [reference_lines(check / "duke/lines", outcome) for outcome in outcomes]
    for line in ("ilm", "bm"):
        errors = [line_errors(*pair, line) for pair in zip(outcomes, references, strict=True)]
        show_line_error(f"Mean error of {line.upper()}", errors)
    show_dice(outcomes, check / "duke/masks", Lesion.IRF)


def score_drusen(run: Run, check: Path) -> None:
    outcomes = outcomes_of(run.measurements(check / "drusen/images"))
    references = [reference_lines(check / "drusen/lines", outcome) for outcome in outcomes]
    heights = [reference["bm"] - reference["rpe"] for reference in references]
    least = np.nanmedian(np.concatenate(heights)) + DRUSEN_HEIGHT_PX
    under_drusen = [reference[height >= least] for reference, height in zip(references, heights, strict=True)]
    for name, columns in (("Mean error of BM", references), (f"BM under drusen ({least:g} px or more)", under_drusen)):
        show_line_error(name, [line_errors(*pair, "bm") for pair in zip(outcomes, columns, strict=True)])


def score_cirrus(run: Run, check: Path) -> None:
    outcomes = outcomes_of(run.measurements(check / "cirrus"))
    for lesion, name in CIRRUS_MASKS.items():
        show_dice(outcomes, check / "cirrus-masks" / name, lesion)
    show_fluid([outcome for outcome in outcomes if outcome.scan.label == "NORMAL"])


def score_volumes(run: Run, check: Path) -> None:
    for path in sorted((check / "volumes").iterdir()):
        measurements = run.measurements(path)
        if path.name in HEALTHY_VOLUMES:
            show_fluid(outcomes_of(measurements))
        for measurement in measurements:
            show_zones(measurement)


def show_zones(measurement: Measurement) -> None:
    stored, grid, fovea = measurement.scanner_values, measurement.grid, measurement.retina.fovea
    if stored is None or grid is None or not grid.zones:
        return
    differences = {zone: mean.value - stored.thickness_um[zone] for zone, mean in grid.zones.items()}
    sizes = np.abs(list(differences.values()))
    show(f"{len(sizes)} zones against the scanner's", f"{sizes.mean():.1f} µm mean, {sizes.max():.1f} µm largest")
    show("Ours minus the scanner's", " ".join(f"{zone} {microns:+.0f}" for zone, microns in differences.items()))
    if fovea and fovea.has_pit:
        show("Our fovea from the grid's centre", f"{math.dist(fovea.point, stored.centre):.2f} mm")
    else:
        show("Our fovea from the grid's centre", "no pit found")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", type=Path)
    parser.add_argument("--model", default="segmenter")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--exact", action="store_true")
    parser.add_argument("--only", default=",".join(SETS))
    arguments = parser.parse_args()
    scorers = dict(zip(SETS, (score_duke, score_drusen, score_cirrus, score_volumes), strict=True))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OCTREVIEW_HOME"] = scratch
        outliner = Outliner(SavedModel.open_segmenter(arguments.model), Cache(), arguments.device, arguments.exact)
        outliner.engine()
        run = Run(outliner, Path(scratch, "outlines"))
        for name in arguments.only.split(","):
            scorers[name](run, arguments.check)
    print(f"\n{run.scans / run.seconds:.1f} scans a second; {1000 * run.cpu_seconds / run.scans:.0f} ms of CPU a scan")


if __name__ == "__main__":
    main()
