import shutil

import numpy as np
import pytest
from PIL import Image

from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import ScanFolder
from octreview.scans.listing import numbered


def write(folder, pictures, suffix="bmp"):
    folder.mkdir(exist_ok=True)
    for number, pixels in enumerate(pictures, 1):
        Image.fromarray(pixels).save(folder / f"img{number}.{suffix}")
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


def test_a_missing_slice_is_named_as_the_reason_for_lone_scans(tmp_path, neighbours):
    (write(tmp_path / "eye", neighbours) / "img3.bmp").unlink()
    notes = ListingNotes()
    assert not any(scan.volume for scan in ScanFolder(tmp_path).scans(notes))
    assert notes.warnings == ["eye/ lacks slice 3. Such a volume is read as lone scans (1 in all)."]


def test_a_folder_is_compared_again_only_once_it_has_changed(tmp_path, neighbours, monkeypatch):
    folder = write(tmp_path / "volume", neighbours)
    assert volumes(folder) == 1
    with monkeypatch.context() as patch:
        patch.delattr(numbered, "read_frame")
        assert volumes(folder) == 1
    assert volumes(write(folder, [np.rot90(pixels, turns) for turns, pixels in enumerate(neighbours)])) == 0


@pytest.mark.parametrize(("suffix", "step"), [("bmp", 4), ("png", 4), ("jpg", 1)])
def test_different_eyes_are_no_volume_after_many_folders_whose_files_are_as_large(
    tmp_path, slices, synthetic, suffix, step
):
    write(tmp_path / "0", [np.roll(slices[0], (2 * n, 5 * n), (0, 1))[::step, ::step] for n in range(6)], suffix)
    for number in range(1, 6):
        shutil.copytree(tmp_path / "0", tmp_path / str(number))
    eyes = [np.array(Image.open(path))[::step, ::step] for path in sorted(synthetic.glob("*/*"))[::7]]
    write(tmp_path / "last", eyes, suffix)
    for path in tmp_path.glob("*/*"):
        path.write_bytes(path.read_bytes().ljust(100_000, b"\0"))
    assert volumes(tmp_path) == 6


@pytest.mark.parametrize("pattern", ["{:X}.tif", "scan [{:X}.jpg].jpg"])
def test_pictures_that_heyex_named_are_put_in_order_across_the_wrap_of_its_clock(tmp_path, neighbours, pattern):
    pictures = [np.zeros((64, 64), np.uint8), *(pixels[:100] for pixels in neighbours)] * 2
    names = [pattern.format((0xFF800000 + 0x2191C0 * step) % 2**32) for step in range(len(pictures))]
    for name, pixels in zip(names, pictures, strict=True):
        Image.fromarray(pixels).save(tmp_path / name)
    assert [scan.path for scan in ScanFolder(tmp_path).scans()] == names[1:7] + names[8:]
    assert volumes(tmp_path) == 2


def test_different_eyes_with_hexadecimal_names_are_no_volume(tmp_path, synthetic):
    for number, path in enumerate(sorted(synthetic.glob("*/*"))[::4]):
        Image.open(path).save(tmp_path / f"{0x5DA622A0 + 0x2191C0 * number:X}.bmp")
    assert volumes(tmp_path) == 0


@pytest.mark.parametrize("name", ["heidelberg-healthy", "heidelberg-amd", "heidelberg-wet-amd"])
def test_real_exports_keep_their_order_without_their_xml(tmp_path, shared, name):
    export = shared / "data/check/volumes" / name
    shutil.copytree(export, tmp_path / name, ignore=shutil.ignore_patterns("*.xml"), copy_function=shutil.copyfile)
    with_xml, without = ScanFolder(export).scans(), ScanFolder(tmp_path / name).scans()
    assert [scan.path for scan in without] == [scan.path for scan in with_xml]
    assert len({scan.volume for scan in with_xml}) == len({scan.volume for scan in without}) == 1 and without[0].volume


@pytest.mark.parametrize("name", ["erm-beside-fundus", "noisy-normal"])
def test_real_exports_of_numbered_pictures_are_one_volume(shared, name):
    assert volumes(shared / "data/check/volumes" / name) == 1
