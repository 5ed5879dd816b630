import shutil

import numpy as np
import pytest
from PIL import Image

from octreview.scans import numbered
from octreview.scans.folder import ScanFolder


def write(folder, pictures):
    folder.mkdir(exist_ok=True)
    for number, pixels in enumerate(pictures, 1):
        Image.fromarray(pixels).save(folder / f"img{number}.bmp")
    return folder


def volumes(folder):
    return len({scan.volume for scan in ScanFolder(folder).scans()} - {""})


@pytest.fixture
def neighbours(slices):
    """One retina, which drifts from slice to slice."""
    return [np.roll(slices[0], (2 * step, 5 * step), (0, 1))[::4, ::4] for step in range(6)]


@pytest.mark.parametrize("border", [0, 60])
def test_neighbouring_slices_are_a_volume_and_different_eyes_are_not(tmp_path, neighbours, synthetic, border):
    eyes = [np.array(Image.open(path))[::4, ::4] for path in sorted(synthetic.glob("*/*"))[::4]]
    for name, pictures, expected in (("one", neighbours, 1), ("many", eyes, 0)):
        framed = [np.pad(pixels, border, constant_values=200) for pixels in pictures]
        assert volumes(write(tmp_path / name, framed)) == expected


@pytest.mark.parametrize(("patients", "expected"), [("777777", 1), ("777888", 0)])
def test_a_table_of_different_patients_overrules_the_likeness(tmp_path, neighbours, patients, expected):
    lines = [f"img{number},{patient}" for number, patient in enumerate(patients, 1)]
    (write(tmp_path, neighbours) / "t.csv").write_text("\n".join(["file,patient", *lines]))
    assert volumes(tmp_path) == expected


def test_many_like_exports_are_listed_without_decoding_each(tmp_path, neighbours, monkeypatch):
    first = write(tmp_path / "0", neighbours)
    for number in range(1, 20):
        shutil.copytree(first, tmp_path / str(number))
    decoded, read_frame = set(), numbered.read_frame
    monkeypatch.setattr(numbered, "read_frame", lambda path: decoded.add(path.parent) or read_frame(path))
    assert (volumes(tmp_path), len(decoded)) == (20, numbered.FOLDERS_COMPARED)


@pytest.mark.parametrize("name", ["erm-beside-fundus", "noisy-normal"])
def test_real_exports_of_numbered_pictures_are_one_volume(shared, name):
    assert volumes(shared / "data/check/volumes" / name) == 1
