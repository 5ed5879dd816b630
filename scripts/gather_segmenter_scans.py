"""Builds the folder that the starter segmenter learns from, out of the open data sets.

    python scripts/gather_segmenter_scans.py DATA OUT
    octreview train OUT --recipe starter-segmenter --out RUN

Each set has a legend of its own, so its masks are rewritten in the one that the recipe names.
"""

import csv
import shutil
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

IRF, SRF, PED, MAYBE_PED, UNKNOWN = 1, 2, 3, 4, 255
LAYERS_LEGEND = {1: IRF, 2: SRF, 3: PED, 4: PED}
# The students' "hyperreflective material" takes in fibrovascular detachments.
KERMANY_LEGEND = {1: IRF, 3: SRF, 4: PED, 5: MAYBE_PED}
LAYERS_RPE = 11
WITHOUT_MASKS = ("kermany", "kermany-more", "octdl", "octdl-more")
SAME_EYE_CORRELATION = 0.93
DISC_RIM = 4  # columns


def main(data: Path, out: Path) -> None:
    for name in ("images", "masks", "lines"):
        (out / name).mkdir(parents=True)
    rows = [*gather_layers(data / "layers", out), *gather_outlined(data / "kermany-outlined", out)]
    for name in WITHOUT_MASKS:
        for picture in sorted((data / name).rglob("*.jp*g")):
            if not (out / "masks" / f"{picture.stem}.png").exists():
                is_normal = picture.parent.name in ("NORMAL", "NO")
                rows.append(copied(picture, out, patient_of(picture), "NORMAL" if is_normal else ""))
    with (out / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "patient", "label"), *dict.fromkeys(rows)])


def copied(picture: Path, out: Path, patient: str, label: str = "") -> tuple[str, str, str]:
    shutil.copyfile(picture, out / "images" / picture.name)
    return f"images/{picture.name}", patient, label


def patient_of(picture: Path) -> str:
    if "_" in picture.stem:
        return "octdl " + picture.stem.split("_")[1]
    return picture.stem.split("-")[1]


def translated(mask: NDArray, legend: dict[int, int]) -> NDArray:
    return np.array([legend.get(value, 0) for value in range(256)], np.uint8)[mask]


def gather_outlined(source: Path, out: Path) -> list[tuple[str, str, str]]:
    rows = []
    for picture in sorted((source / "images").iterdir()):
        mask = np.asarray(Image.open(source / "masks" / f"{picture.stem}.png"))
        Image.fromarray(translated(mask, KERMANY_LEGEND)).save(out / "masks" / f"{picture.stem}.png")
        rows.append(copied(picture, out, patient_of(picture)))
    return rows


def gather_layers(source: Path, out: Path) -> list[tuple[str, str, str]]:
    pictures = sorted((source / "images").iterdir())
    rows = []
    for picture, eye in zip(pictures, eyes_of(pictures), strict=True):
        layers = np.asarray(Image.open(source / "masks" / picture.name))
        # On the set's own pictures, the masks' edges lie one row above the steepest change of brightness.
        layers = np.vstack([np.zeros_like(layers[:1]), layers[:-1]])
        mask = translated(layers, LAYERS_LEGEND)
        top = (layers > 0).argmax(axis=0)
        # This set fills a macular hole as if it were subretinal fluid.
        in_hole = layers[top, np.arange(len(top))] == SRF
        mask[(mask == SRF) & ndimage.binary_dilation(in_hole, iterations=12)] = UNKNOWN
        Image.fromarray(mask).save(out / "masks" / picture.name)
        write_lines(out / "lines" / f"{picture.stem}.csv", layers, in_hole)
        rows.append(copied(picture, out, f"layers {eye}"))
    return rows


def write_lines(path: Path, layers: NDArray, in_hole: NDArray) -> None:
    """A row whose cells are all empty says that the column has no retina, as in the optic disc."""
    is_rpe = layers == LAYERS_RPE
    is_outer = is_rpe | np.isin(layers, (3, 4))
    has_retina = is_rpe.any(axis=0)
    at_rim = ndimage.binary_dilation(~has_retina, iterations=DISC_RIM)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["x", "ilm", "rpe", "bm"])
        for x in range(layers.shape[1]):
            if not has_retina[x]:
                table.writerow([x, "", "", ""])
            elif not at_rim[x]:
                ilm = "" if in_hole[x] else np.flatnonzero(layers[:, x])[0]
                rpe = np.flatnonzero(is_rpe[:, x]).mean() + 0.5
                table.writerow([x, ilm, f"{rpe:.1f}", np.flatnonzero(is_outer[:, x])[-1] + 1])


def eyes_of(pictures: list[Path]) -> NDArray:
    """The set names no patients, so pictures that nearly repeat each other count as one eye."""
    thumbnails = [np.asarray(Image.open(path).convert("L").resize((24, 48), Image.Resampling.BOX)) for path in pictures]
    correlations = np.corrcoef([thumbnail.ravel() for thumbnail in thumbnails])
    return connected_components(correlations > SAME_EYE_CORRELATION)[1]


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
