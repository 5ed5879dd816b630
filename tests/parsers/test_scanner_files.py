"""A scanner's file that is damaged in any way is read, or is listed with its problem."""

import math

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
from damage import corrupted, for_any, mistyped, unless_refused
from hypothesis import strategies as st
from PIL import Image
from scanner_files import series_records, write_e2e, write_export, write_vol
from scipy.io import savemat

from octreview.review.measuring.folder_measurement import series_of
from octreview.scans.acquisition import read_acquisition
from octreview.scans.folder import ScanFolder
from octreview.scans.listing.heyex_names import CLOCK_PERIOD, LONGEST_PAUSE, PictureFinder, exports_among

SLICES = np.random.default_rng(0).integers(1, 255, (3, 48, 64), np.uint8)
CUBE = "P0042_Macular Cube 64x3_3-4-2019_16-21-3_OS_sn17573_cube_z"
METAIMAGE = "NDims = 3\nDimSize = 64 48 3\nElementSpacing = 0.01 0.004 0.1\nElementType = MET_UCHAR\n"
NAME_PARTS = st.sampled_from([*"0123456789ABCDEF", "5DD37430", " ", "_", "[", "]", ".jpg", ".png", "é", "ß", "ﬀ"])
NAMES = st.lists(NAME_PARTS, min_size=1, max_size=8).map("".join)


def check_read_or_listed(path):
    folder = ScanFolder(path)
    scans = unless_refused(folder.scans) or []
    for scan in scans[:4]:
        reading = folder.read(scan)
        assert reading.problem or (reading.pixels.dtype, reading.pixels.ndim) == (np.uint8, 2)
        assert all(0 < side < 1 for side in scan.spacing or ())
    for series in series_of(scans):
        acquisition = read_acquisition(folder, series)
        assert len(acquisition.lines) in (0, len(series.scans))
        if localizer := acquisition.localizer:
            assert localizer.pixels.size and all(map(math.isfinite, localizer.spacing or ()))


@for_any(st.data())
def test_a_heidelberg_xml_export(new_folder, data):
    folder = new_folder()
    date = "<ExamDate><Date><Year>2026</Year><Month>3</Month><Day>14</Day></Date></ExamDate>"
    write_export(folder, SLICES[:2], more=date)
    text = (folder / "e.xml").read_text()
    (folder / "e.xml").write_text(data.draw(mistyped(text, only=r"(?<=>)[^<>]+(?=<)|<Series>")), "utf-8")
    check_read_or_listed(folder)


def test_a_localizer_of_an_impossible_width(tmp_path):
    write_export(tmp_path, SLICES[:2])
    text = (tmp_path / "e.xml").read_text()
    (tmp_path / "e.xml").write_text(text.replace("<Width>", "<Width>99999", 1))
    check_read_or_listed(tmp_path)


@for_any(st.data())
def test_a_vol_file(new_folder, data):
    path = write_vol(new_folder() / "a.vol", SLICES)
    headers = [*range(12, 260, 4), *range(2112, 2176, 4)]
    path.write_bytes(data.draw(corrupted(path.read_bytes(), headers)))
    check_read_or_listed(path)


@for_any(st.data())
def test_an_e2e_file(new_folder, data):
    path = write_e2e(new_folder() / "a.e2e", series_records(1, SLICES[:2, :16, :16]))
    path.write_bytes(data.draw(corrupted(path.read_bytes())))
    check_read_or_listed(path)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["images"] = VOLUME


def write_animation(path):
    first, *others = map(Image.fromarray, VOLUME)
    first.save(path, save_all=True, append_images=others)


VOLUME = SLICES.repeat(2, axis=1).repeat(2, axis=2)
WRITERS = {
    "a.mat": lambda path: savemat(path, {"images": VOLUME.transpose(1, 2, 0), "age": 70}),
    "packed.mat": lambda path: savemat(path, {"images": VOLUME.transpose(1, 2, 0)}, do_compression=True),
    "a.npy": lambda path: np.save(path, VOLUME),
    "a.npz": lambda path: np.savez(path, images=VOLUME),
    "a.h5": write_hdf5,
    "a.nii": lambda path: nibabel.Nifti1Image(VOLUME.T, np.diag([0.01, 0.004, 0.1, 1])).to_filename(path),
    "a.tif": lambda path: tifffile.imwrite(path, VOLUME, photometric="minisblack"),
    "a.gif": write_animation,
    "a.pdf": write_animation,
}


@pytest.mark.filterwarnings("ignore")  # of the libraries that meet the damage
@pytest.mark.parametrize("name", [*WRITERS, "a.dcm"])
@for_any(st.data(), examples=12)
def test_a_container_with_a_damaged_start_or_end(new_folder, write_dicom, name, data):
    path = new_folder() / name
    WRITERS.get(name, lambda path: write_dicom(path, VOLUME))(path)
    content = path.read_bytes()
    path.write_bytes(data.draw(corrupted(content, [*range(700), *range(-300, -8)])))
    check_read_or_listed(path)


@for_any(mistyped(CUBE, only=r"[^\W_x]+"), st.sampled_from([1, 1024, 64 * 1024, 64 * 3 * 1024, 64 * 3 * 1024 + 1]))
def test_a_zeiss_file_of_any_name_and_length(new_folder, name, length):
    path = new_folder() / f"{name.replace('/', '').replace(chr(0), '').replace(chr(10), '')[:100]}.img"
    path.write_bytes(bytes(length))
    check_read_or_listed(path)


@for_any(mistyped(METAIMAGE + "ElementDataFile = a.raw\n"))
def test_a_metaimage_header(new_folder, header):
    folder = new_folder()
    (folder / "a.mhd").write_text(header, "utf-8")
    (folder / "a.raw").write_bytes(SLICES.tobytes())
    check_read_or_listed(folder)


@for_any(st.integers(0, CLOCK_PERIOD), st.lists(st.integers(1, LONGEST_PAUSE // 16), min_size=1, max_size=5))
def test_heyex_names_are_in_the_order_of_the_clock_wherever_it_wraps(new_folder, before_wrapping, pauses):
    folder = new_folder()
    readings = 16 * np.cumsum([-before_wrapping // 16, *pauses]) % CLOCK_PERIOD + 0xA
    names = [f"{reading:08X}.png" for reading in readings]
    for name in names:
        Image.fromarray(SLICES[0]).save(folder / name)
    assert [export.slices for export in exports_among(folder, sorted(names))] == [names]


@for_any(st.lists(NAMES, unique=True), NAMES)
def test_no_names_give_a_picture_twice_or_one_that_is_not_there(new_folder, names, listed):
    found = [name for export in exports_among(new_folder(), names) for name in export.slices]
    assert len(found) == len(set(found) & set(names))
    assert PictureFinder(names).find(listed) in (listed, *names)
