"""The files are built from the formats' descriptions, byte by byte."""

import eyepy
import numpy as np
import pytest
from scanner_files import series_records, write_e2e

from octreview.domain.patient import Patient
from octreview.scans.acquisition import read_acquisition
from octreview.scans.corrections import ListingNotes
from octreview.scans.decoding.decode import scans_in
from octreview.scans.folder import ScanFolder

CUBE = "P0042_Macular Cube 64x3_3-4-2019_16-21-3_OS_sn17573_cube_z.img"


@pytest.fixture
def small(slices):
    return slices[:3, :384:8, :512:8].copy()


@pytest.mark.parametrize("prefix", [b"", b"E2EMultipleVolumeFile".ljust(64, b"\0")], ids=["plain", "prefixed"])
def test_an_e2e_file_gives_each_series_with_what_is_understood_of_it(tmp_path, small, prefix):
    circle = series_records(2, small[:1], pattern=2, structure="ONH")
    records = [*series_records(1, small), *circle, *series_records(3, [], b"R")]
    folder = ScanFolder(write_e2e(tmp_path / "a.E2E", records, prefix))
    scans = folder.scans()
    assert np.array_equal([folder.read(scan).pixels for scan in scans], [*small, small[0]])
    facts = {(scan.patient, scan.eye, scan.iso_date, scan.spacing, scan.position) for scan in scans}
    assert facts == {("Müller-1", "OS", "2026-03-14", None, None)}
    assert [(scan.pattern, scan.optic_disc) for scan in scans] == [("raster", False)] * 3 + [("circle", True)]
    assert scans_in(folder.path).scans[0].starts_below
    volume, circles = Patient.of(scans).eyes[0].visits[0].series
    acquisition = read_acquisition(folder, volume)
    assert acquisition.quality_db == (20, 21, 22)
    assert np.array_equal(acquisition.lines[2][:, :2], [[np.nan] * 2, [np.nan] * 2, [np.nan, 12.5]], equal_nan=True)
    assert [read_acquisition(folder, series).localizer.pixels[0, 0] for series in (volume, circles)] == [1, 2]


def test_eyepy_reads_the_built_e2e_file_alike_but_for_its_order_of_mantissa_bits(tmp_path, small):
    volume = eyepy.import_heyex_e2e(write_e2e(tmp_path / "a.e2e", series_records(1, small)))
    assert volume.layers["BM"].data[2, 1] == 12
    assert np.abs(volume.data.astype(int) - small).max() <= 22


def test_an_e2e_file_without_whole_b_scans_says_so(tmp_path, small):
    write_e2e(tmp_path / "fundus.e2e", series_records(1, []))
    whole = write_e2e(tmp_path / "whole", series_records(1, small)).read_bytes()
    for kept in (50, 200, len(whole) // 2, len(whole) - 9):
        (tmp_path / f"{kept}.e2e").write_bytes(whole[:kept])
    (tmp_path / "page.e2e").write_text("<html>")
    notes = ListingNotes()
    problems = [scan.problem for scan in ScanFolder(tmp_path).scans(notes)]
    assert problems == [*["the file is truncated"] * 4, "not a Heidelberg .e2e file", "", "", ""]
    assert [skipped.examples for skipped in notes.skipped.values()] == [["fundus.e2e"]]


def test_a_zeiss_cube_is_turned_upright_and_described_by_its_name(tmp_path, slices):
    cube = np.tile(slices[:3, :256, :512:8], (1, 4, 1))
    cube[0, -1, -2:] = list(b"MB")  # so that the file starts as a BMP picture does
    (tmp_path / CUBE).write_bytes(cube[:, ::-1, ::-1].tobytes())
    folder = ScanFolder(tmp_path)
    scans = folder.scans()
    assert np.array_equal([folder.read(scan).pixels for scan in scans], cube)
    (series,) = Patient.of(scans).eyes[0].visits[0].series
    assert (scans[0].patient, scans[0].eye, scans[0].iso_date) == ("P0042", "OS", "2019-03-04")
    assert series.geometry.spacing == pytest.approx((6 / 63, 2 / 1023), abs=1e-6)
    assert (series.geometry.pattern, series.geometry.slice_spacing, scans[0].optic_disc) == ("raster", 3, False)


def write_blank(path, size, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


@pytest.mark.parametrize(
    ("name", "shape", "has_spacing", "optic_disc"),
    [
        ("P1_Optic Disc Cube 200x200_1-2-2020_1-2-3_OD_sn1_cube_raw.img", (200, 1024, 200), True, True),
        ("P1_Macular Cube 512x128_1-2-2020_1-2-3_OD_sn1_hidef.img", (2, 1024, 1024), False, False),
        ("P1_HD 5 Line Raster_1-2-2020_1-2-3_OD_sn1_lineEnhanced.img", (5, 1024, 1024), False, False),
        ("P1_Angio (3mmx3mm)_1-2-2020_1-2-3_OD_sn1_cube_z.img", (100, 1536, 100), False, False),
        ("renamed.img", (128, 1024, 512), False, False),
    ],
)
def test_a_zeiss_files_shape_follows_from_its_name_and_length(tmp_path, name, shape, has_spacing, optic_disc):
    scans = ScanFolder(write_blank(tmp_path / name, np.prod(shape))).scans()
    with (tmp_path / name).open("rb") as file:
        assert (len(scans), *scans_in(tmp_path / name).read(file, len(scans) - 1).shape) == shape
    assert (bool(scans[0].spacing), scans[0].optic_disc) == (has_spacing, optic_disc)


def test_other_img_files_get_their_reason(tmp_path):
    write_blank(tmp_path / "disk.img", 2**26, bytes(510) + b"\x55\xaa")
    write_blank(tmp_path / "P1_Angio (3mmx3mm)_1-2-2020_1-2-3_OD_sn1_FlowCube_z.img", 1536 * 100**2)
    for name in ("brain.img", "brain.hdr", "other.img", CUBE):
        write_blank(tmp_path / name, 9999)
    notes = ListingNotes()
    problems = [scan.problem.partition(";")[0] for scan in ScanFolder(tmp_path).scans(notes)]
    assert problems == [
        "half of an Analyze or NIfTI pair",
        "not named or sized like a Zeiss cube",
        "the file is truncated",
    ]
    assert {"a disk image, not a Zeiss cube", "a Zeiss export, but not of the retina's B-scans"} < notes.skipped.keys()
