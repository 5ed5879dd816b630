"""Builds the folder that the starter classifiers learn from, out of the open data sets.

    python scripts/gather_classifier_scans.py DATA OUT
    octreview train OUT/scans --recipe starter-moe --out RUN

Patients of every source are held out. The test folder has their ordinary Kermany scans, and OUT/held-out their Optovue
scans. The training folder also gets pictures that are made from its own scans, along the starter segmenter's lines.
"""

import csv
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import made_diseases
import numpy as np
import redrawn_scans
from flat_scan import FlatScan
from gather_segmenter_scans import patient_of
from numpy.random import Generator
from PIL import Image

from octreview.cache import Cache
from octreview.domain.classes import CNV, DME, DRUSEN, NORMAL
from octreview.domain.outline import BM, ILM, RPE, Lesion, Outline
from octreview.domain.vocabulary import OTHER
from octreview.inference.outliner import Outliner
from octreview.models.saved import SavedModel
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import in_parallel
from octreview.training.data.split import split_patients

SEED = 2026
SUBSETS = {"train": 0.74, "validation": 0.1, "test": 0.16}
ORDINARY = ("kermany-outlined", "kermany-more")
EASY = "kermany"
ORDINARY_WEIGHT = 3  # an ordinary scan is redrawn so many times as often as an easy one
# The set `layers` has no labels. These were model-read from its pictures, and OTHER is mostly macular holes.
LAYERS_LABELS = {
    OTHER: (2, 7, 10, 11, 15, 23, 28, 34, 44, 59, 67, 73, 88),
    DME: (19, 31, 43, 63, 69, 92),
    DRUSEN: (3, 5, 9, 42, 57, 68, 74, 86),
    CNV: (6, 8, 16, 25, 29, 39, 41, 46, 47, 50, 52, 71, 79, 81, 97),
    NORMAL: (21, 62, 65, 66, 91, 94, 95),
}


@dataclass
class Real:
    path: Path
    source: str
    patient: str
    label: str
    subset: str = "train"
    flat: FlatScan | None = None


Change = Callable[[FlatScan, Generator], FlatScan | None]


def another_slice(scan: FlatScan, random: Generator) -> FlatScan:
    beside = redrawn_scans.beside_the_fovea(scan, random)
    return redrawn_scans.with_vessels(redrawn_scans.with_other_inner_layers(beside, random, 1), random, 9)


def same_slice(scan: FlatScan, random: Generator) -> FlatScan:
    """Every class gets vessels and other inner layers, or the models would take those for signs of health."""
    scan = redrawn_scans.shifted_sideways(scan, random)
    if random.random() < 0.3:
        scan = redrawn_scans.with_other_inner_layers(scan, random, 0.6)
    return redrawn_scans.with_vessels(scan, random, 5) if random.random() < 0.5 else scan


def any_slice(scan: FlatScan, random: Generator) -> FlatScan:
    return another_slice(scan, random) if random.random() < 0.5 else same_slice(scan, random)


# Each row has the label of the real scans, the changes, the label of the result, and how many are made.
MADE: list[tuple[str, list[Change], str, int]] = [
    (NORMAL, [same_slice], NORMAL, 500),
    (NORMAL, [another_slice], NORMAL, 1000),
    (DRUSEN, [redrawn_scans.lesion_free_stretch, same_slice], NORMAL, 220),
    (CNV, [same_slice], CNV, 700),
    (DME, [same_slice], DME, 850),
    (NORMAL, [any_slice, made_diseases.with_oedema], DME, 500),
    (DRUSEN, [same_slice], DRUSEN, 750),
    (DRUSEN, [made_diseases.with_lower_drusen, same_slice], DRUSEN, 350),
    (NORMAL, [any_slice, made_diseases.with_drusen], DRUSEN, 400),
    (OTHER, [same_slice], OTHER, 550),
    (NORMAL, [any_slice, made_diseases.with_membrane], OTHER, 350),
    (NORMAL, [any_slice, made_diseases.with_subretinal_fluid, redrawn_scans.shifted_sideways], CNV, 250),
    (NORMAL, [any_slice, made_diseases.with_detachment, made_diseases.with_subretinal_fluid], CNV, 100),
    (DRUSEN, [same_slice, made_diseases.with_subretinal_fluid], CNV, 80),
    (NORMAL, [redrawn_scans.beside_the_fovea, same_slice], NORMAL, 400),
]


def main(data: Path, out: Path) -> None:
    scans = list(real_scans(data))
    hold_out_patients(scans)
    straighten([scan for scan in scans if scan.subset == "train"], data)
    rows = [row for scan in scans if (row := copied(scan, out))]
    rows += made_pictures([scan for scan in scans if scan.flat], out / "scans")
    with (out / "scans" / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "patient", "label"), *rows])


def real_scans(data: Path) -> Iterator[Real]:
    for source in (*ORDINARY, EASY):
        for path in sorted((data / source).rglob("*.jp*g")):
            yield Real(path, source, patient_of(path), path.stem.split("-")[0])
    for folder, label in (("NO", NORMAL), ("ERM", OTHER)):
        for path in sorted((data / "octdl-more" / folder).iterdir()):
            yield Real(path, "octdl-more", patient_of(path), label)
    for path in sorted((data / "octdl" / "AMD").iterdir()):
        yield Real(path, "octdl", patient_of(path), "")  # its outline will say which kind of AMD
    for label, numbers in LAYERS_LABELS.items():
        for number in numbers:
            yield Real(data / "layers" / "images" / f"{number:03}.png", "layers", f"layers {number}", label)


def hold_out_patients(scans: list[Real]) -> None:
    """Only patients who have a scan to be judged by are held out, so that few easy scans are lost to training."""
    judged = [scan for scan in scans if scan.source in (*ORDINARY, "octdl-more")]
    strata = [f"{scan.label} {scan.source in ORDINARY}" for scan in judged]
    _, groups = np.unique([scan.patient for scan in judged], return_inverse=True)
    subsets = split_patients(strata, groups, list(SUBSETS.values()), SEED)
    by_patient = {scan.patient: list(SUBSETS)[subset] for scan, subset in zip(judged, subsets, strict=True)}
    for scan in scans:
        scan.subset = by_patient.get(scan.patient, "train")


def straighten(scans: list[Real], data: Path) -> None:
    outliner = Outliner(SavedModel.open_segmenter(), Cache())
    by_path = {scan.path: scan for scan in scans}
    for source in {scan.source for scan in scans}:
        folder = ScanFolder(data / source)
        wanted = [scan for scan in folder.scans() if data / source / scan.path in by_path]
        for outcome in outliner.predict_all(folder, wanted, lambda *_: None):
            scan = by_path[data / source / outcome.scan.path]
            if outcome.outline:
                scan.label = scan.label or kind_of_amd(outcome.outline)
                pixels = np.asarray(Image.open(scan.path).convert("L"))
                scan.flat = FlatScan.straightened(pixels, outcome.outline, lesions_of(scan, outcome.outline))
    outliner.close()


def kind_of_amd(outline: Outline) -> str:
    has_fluid = np.isin(outline.mask, (Lesion.IRF, Lesion.SRF)).sum() > 200
    ilm, rpe, bm = outline.lines[[ILM, RPE, BM]]
    is_high = np.nanmax(bm - rpe) > 0.5 * np.nanmedian(bm - ilm)
    return CNV if has_fluid or is_high else DRUSEN


def lesions_of(scan: Real, outline: Outline) -> np.ndarray:
    if scan.source != "kermany-outlined":
        return outline.mask
    drawn = np.asarray(Image.open(scan.path.parents[1] / "masks" / f"{scan.path.stem}.png"))
    return np.maximum(outline.mask, drawn)


def copied(scan: Real, out: Path) -> tuple[str, str, str] | None:
    """Return the scan's row of the label table, if it goes into the run's folder."""
    if not scan.label or (scan.subset != "train" and scan.source == EASY):
        return None
    if scan.subset == "test" and scan.source not in ORDINARY:
        target = out / "held-out" / scan.path.parent.name / scan.path.name
    else:
        target = out / "scans" / scan.subset / scan.source / scan.path.name
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(scan.path, target)
    if not target.is_relative_to(out / "scans"):
        return None
    return target.relative_to(out / "scans").as_posix(), scan.patient, scan.label


def made_pictures(scans: list[Real], out: Path) -> Iterator[tuple[str, str, str]]:
    """Write the pictures, and yield their rows of the label table."""
    (out / "train" / "made").mkdir(exist_ok=True)
    for kind, (real_label, _, _, count) in enumerate(MADE):
        sources = [scan for scan in scans if scan.label == real_label]
        yield from in_parallel(partial(made_picture, sources, out, kind), range(count))


def made_picture(sources: list[Real], out: Path, kind: int, number: int) -> tuple[str, str, str]:
    _, changes, label, _ = MADE[kind]
    random = np.random.default_rng([SEED, kind, number])
    weights = np.array([1 if scan.source == EASY else ORDINARY_WEIGHT for scan in sources])
    flat = None
    while flat is None:
        source = sources[random.choice(len(sources), p=weights / weights.sum())]
        flat = changed(source.flat, changes, random)
    flat = redrawn_scans.with_aged_vitreous(flat, random)
    path = f"train/made/{kind}x{number}x{label.lower()}.jpg"  # no name may read as a numbered slice
    Image.fromarray(redrawn_scans.as_picture(flat, random)).save(out / path, quality=int(random.integers(60, 96)))
    return path, source.patient, label


def changed(flat: FlatScan | None, changes: list[Change], random: Generator) -> FlatScan | None:
    for change in changes:
        if flat:
            flat = change(flat, random)
    return flat


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
