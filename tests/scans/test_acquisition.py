import io
import struct

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from scanner_files import FUNDUS, item, write_export, write_vol, xml_image, xml_point

from octreview.domain.acquisition import Acquisition
from octreview.domain.patient import Patient, Series
from octreview.reports.eye.scan_details import acquisition_cells, acquisition_facts
from octreview.scans.acquisition import read_acquisition
from octreview.scans.folder import ScanFolder


@pytest.fixture
def small(slices):
    return slices[:4, :384:8, :512:8].copy()


def series_in(folder):
    return [series for eye in Patient.of(folder.scans()).eyes for visit in eye.visits for series in visit.series]


def acquisition_in(path):
    folder = ScanFolder(path)
    return read_acquisition(folder, Series(tuple(folder.scans())))


def test_an_xml_export_gives_all_that_it_records_for_the_slices_that_are_asked_for(tmp_path, small):
    write_export(tmp_path, small)
    (tmp_path / "8.png").unlink()
    folder = ScanFolder(tmp_path)
    (series,) = series_in(folder)
    acquisition = read_acquisition(folder, Series((series.scans[3], series.scans[0], series.scans[2])))
    assert np.array_equal(acquisition.localizer.pixels, FUNDUS) and acquisition.localizer.spacing == (0.2, 0.2)
    grid = acquisition.grid
    assert (grid.centre, grid.thickness_um, grid.volume_mm3) == ((4, 5), {"cst": 319, "t1": 352}, 8.4)
    assert acquisition.quality_db == (23, 20, 22)
    assert [lines[0, 1] for lines in acquisition.lines] == [13.5, 10.5, 12.5]
    assert np.isnan(acquisition.lines[0][0, 0]) and np.isnan(acquisition.lines[0][1:]).all()
    assert series.geometry.spacing == (0.09, 0.00387167)
    facts = acquisition_facts(series, 1, read_acquisition(folder, series))
    assert facts == ["raster scan", "250 µm between slices", "quality 21 dB"]
    assert acquisition_cells(folder, series.scans)[series.scans[1]] == ["raster", 0.25, 21]


def test_a_lost_localizer_and_another_grid_cost_nothing_else(tmp_path, small):
    write_export(tmp_path, small, outer_diameter=3.45)
    (tmp_path / "IR [AB0000.png].png").write_bytes(b"damaged")
    acquisition = acquisition_in(tmp_path)
    assert (acquisition.localizer, acquisition.grid.centre, acquisition.grid.thickness_um) == (None, (4, 5), {})
    assert len(acquisition.lines) == 4


def test_a_picture_that_was_resized_gets_no_lines(tmp_path, small):
    write_export(tmp_path, small)
    Image.fromarray(small[1]).resize((96, 48)).save(tmp_path / "8.png")
    assert [lines is None for lines in acquisition_in(tmp_path).lines] == [False, True, False, False]


def test_a_name_in_another_encoding_does_not_cost_the_export(tmp_path, small):
    write_export(tmp_path, small)
    start = '<?xml version="1.0" encoding="UTF-8"?><Patient><ID>3</ID><LastName>Müller</LastName>'.encode("cp1252")
    (tmp_path / "e.xml").write_bytes(start + (tmp_path / "e.xml").read_bytes() + b"</Patient>")
    assert [scan.patient for scan in ScanFolder(tmp_path).scans()] == ["HEYEX 3"] * 4


def test_circles_in_an_xml_series_are_a_series_of_their_own(tmp_path, small):
    circles = "".join(xml_image(name, "OCT", xml_point("Center", 4, 4)) for name in ("c.png", "d.png"))
    write_export(tmp_path, small, more=f"{circles}<ExaminedStructure>ONH</ExaminedStructure>")
    found = series_in(ScanFolder(tmp_path))
    assert [(series.geometry.pattern, len(series.scans)) for series in found] == [("raster", 4), ("circle", 2)]
    assert all(scan.optic_disc and not scan.problem for series in found for scan in series.scans)


@pytest.mark.parametrize(("eye", "first_side", "third_side"), [(b"OD", "n1", "t1"), (b"OS", "t1", "n1")])
def test_a_vol_file_gives_all_that_it_records(tmp_path, small, eye, first_side, third_side):
    plain = write_vol(tmp_path / "a.vol", small).read_bytes()
    header, frames = bytearray(plain[:2048]), b""
    for number, frame in enumerate(np.frombuffer(plain[2048 + 64 :], np.uint8).reshape(4, -1)):
        lines = np.full((17, 64), np.finfo(np.float32).max, "<f4")
        lines[[0, 1, 16], 1:] = [[10 + number], [30], [28]]
        start = bytearray(frame[:256])
        struct.pack_into("<I", start, 12, 256 + lines.nbytes)
        struct.pack_into("<IIf", start, 48, 17, 256, 20 + number if number else 3.4e38)
        frames += start + lines.tobytes() + frame[256:].tobytes()
    struct.pack_into("<IIdd12x2s", header, 48, 48, 48, 0.2, 0.19, eye)
    struct.pack_into("<II", header, 208, 3, 2048 + FUNDUS.size + len(frames))
    zones = np.float32([(0.3 + zone / 100, 1) for zone in range(9)]).tobytes()
    grid = struct.pack("<I5d4f", 3, 1, 3, 6, 4.5, 4.25, 0.25, 0.2, 0.3, 8.5) + zones
    (tmp_path / "a.vol").write_bytes(header + FUNDUS.tobytes() + frames + grid)
    folder = ScanFolder(tmp_path)
    acquisition = read_acquisition(folder, Series(tuple(folder.scans()[::-2] + folder.scans()[:1])))
    assert np.array_equal(acquisition.localizer.pixels, FUNDUS) and acquisition.localizer.spacing == (0.2, 0.19)
    assert acquisition.quality_db == (23, 21, None)
    assert np.array_equal(acquisition.lines[0][:, :2], [[np.nan, 13.5], [np.nan, 28.5], [np.nan, 30.5]], equal_nan=True)
    grid = acquisition.grid
    assert (grid.centre, grid.volume_mm3) == ((4.5, 4.25), 8.5)
    assert [grid.thickness_um[zone] for zone in ("cst", first_side, "s1", third_side, "i2")] == [
        300,
        310,
        330,
        350,
        380,
    ]


def located(coordinates, orientation="LINEAR"):
    location = item(ReferencedSOPInstanceUID="1.9", ReferenceCoordinates=coordinates)
    location.OphthalmicImageOrientation = orientation
    return item(OphthalmicFrameLocationSequence=[location])


def measures(gap):
    return [item(PixelMeasuresSequence=[item(PixelSpacing=[0.0026, 0.1], SliceThickness=gap)])]


@pytest.mark.parametrize(
    ("place", "patient", "is_found"),
    [("oct/fundus", "P 7", True), ("photo/fundus", "P 7", True), ("oct/fundus", "P 8", False)],
)
def test_dicom_gives_the_fundus_image_that_it_refers_to(tmp_path, small, write_dicom, place, patient, is_found):
    """As in Topcon's files, the photograph is in colour with a spacing of zero, and the lines lie on whole pixels."""
    groups = [located([row, 8, row, 40]) for row in (10, 12, 15, 17)]
    elements = {"PerFrameFunctionalGroupsSequence": groups, "SharedFunctionalGroupsSequence": measures(0.4667)}
    write_dicom(tmp_path / "oct/volume", small, **elements)
    photograph = {"SOPClassUID": uid.OphthalmicPhotography8BitImageStorage, "Modality": "OP", "SOPInstanceUID": "1.9"}
    photograph |= {"PixelSpacing": [0, 0], "SharedFunctionalGroupsSequence": [], "PatientID": patient}
    write_dicom(tmp_path / place, np.dstack([FUNDUS] * 3), colours="RGB", **photograph)
    (series,) = series_in(ScanFolder(tmp_path))
    assert np.ravel(series.geometry.positions[0]) == pytest.approx([1.6, 2, 8, 2])
    assert series.geometry.slice_spacing == 0.4667
    localizer = acquisition_in(tmp_path).localizer
    assert (localizer is not None) == is_found
    if is_found:
        assert np.array_equal(localizer.pixels, FUNDUS) and localizer.spacing == pytest.approx((0.2, 0.2))


def test_circles_in_a_dicom_file_are_a_series_of_their_own(tmp_path, small, write_dicom):
    angles = np.linspace(0, 2 * np.pi, 64)
    circle = np.column_stack([24 + 9 * np.sin(angles), 24 + 9 * np.cos(angles)]).ravel().tolist()
    straight = np.linspace((8, 24), (40, 24), 64).round().ravel().tolist()
    groups = [located([24, 8, 24, 40]), located(circle, "NONLINEAR"), located(straight, "NONLINEAR")]
    folder = ScanFolder(write_dicom(tmp_path / "a", small[:3], PerFrameFunctionalGroupsSequence=groups))
    lines, circles = series_in(folder)
    assert (lines.geometry.pattern, len(lines.geometry.positions), circles.geometry.pattern) == ("radial", 2, "circle")
    assert np.array_equal(folder.read(circles.scans[0]).pixels, small[1])


@pytest.mark.parametrize(("protocol", "gap"), [("3D Macula", 0.047), ("Radial Lines", None)])
def test_dicom_without_frame_locations_keeps_the_distance_between_slices(tmp_path, small, write_dicom, protocol, gap):
    for name in "ab":  # each of Topcon's files calls itself the only part of a concatenation
        whole = {"ConcatenationUID": "1.5", "InConcatenationTotalNumber": 1}
        write_dicom(
            tmp_path / name, small, SharedFunctionalGroupsSequence=measures(0.047), ProtocolName=protocol, **whole
        )
    geometries = [series.geometry for series in series_in(ScanFolder(tmp_path))]
    assert [(geometry.slice_spacing, geometry.positions) for geometry in geometries] == [(gap, ())] * 2


@pytest.mark.parametrize(
    ("elements", "optic_disc"),
    [
        ({"AnatomicRegionSequence": [item(CodeValue="T-AA630")]}, True),
        ({"PerformedProtocolCodeSequence": [item(CodeMeaning="Optic Disc Cube 200x200")]}, True),
        ({"SeriesDescription": "Macula and disc"}, False),
        ({"AnatomicRegionSequence": [item(CodeValue="T-AA610", CodeMeaning="Retina")]}, False),
    ],
)
def test_dicom_may_say_that_it_is_of_the_optic_disc(tmp_path, small, write_dicom, elements, optic_disc):
    (scan,) = ScanFolder(write_dicom(tmp_path / "a", small[0], **elements)).scans()
    assert scan.optic_disc == optic_disc


def test_scans_that_are_only_read_together_share_nothing(tmp_path, small):
    for number in (1, 2):
        write_vol(tmp_path / f"{number}.vol", small[:1])
    assert vars(acquisition_in(tmp_path)) == vars(Acquisition())


@pytest.mark.parametrize(("name", "cst"), [("healthy", 300), ("amd", 319), ("wet-amd", 332)])
def test_real_heidelberg_volumes_have_their_localizer_and_grid(shared, name, cst):
    folder = ScanFolder(shared / f"data/check/volumes/heidelberg-{name}")
    (series,) = series_in(folder)
    acquisition = read_acquisition(folder, series)
    assert acquisition.localizer.pixels.shape == (768, 768) and len(acquisition.quality_db) == len(series.scans)
    assert (acquisition.grid.thickness_um["cst"], len(acquisition.grid.thickness_um)) == (cst, 9)
    middle = series.geometry.positions[len(series.scans) // 2].middle
    assert acquisition.grid.centre == pytest.approx(middle, abs=0.02)


def test_the_fundus_image_beside_real_slices_is_their_localizer(shared):
    localizer = acquisition_in(shared / "data/check/volumes/erm-beside-fundus").localizer
    assert localizer.spacing is None and np.divide(*localizer.pixels.shape) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("kind", ["capture", "pdf"])
def test_a_printout_that_is_filed_as_dicom_gives_its_b_scans(tmp_path, slices, write_dicom, kind):
    page = Image.new("RGB", (750, 1000), "white")
    for left, pixels in ((50, slices[0]), (390, slices[2])):
        page.paste(Image.fromarray(pixels).resize((300, 200)), (left, 520))
    if kind == "capture":
        capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "SharedFunctionalGroupsSequence": []}
        write_dicom(tmp_path / "IM1", np.asarray(page), colours="RGB", **capture)
    else:
        page.save(document := io.BytesIO(), "PDF", quality=95)
        report = item(SOPClassUID=uid.EncapsulatedPDFStorage, SOPInstanceUID="1.2", Modality="OPT", PatientID="P 7")
        report.update({"Laterality": "L", "StudyDate": "20260314", "EncapsulatedDocument": document.getvalue()})
        report.save_as(tmp_path / "IM1", implicit_vr=True, enforce_file_format=True)
    folder = ScanFolder(tmp_path)
    scans = folder.scans()
    facts = [(scan.frame, scan.patient, scan.eye, scan.iso_date, scan.volume) for scan in scans]
    assert facts == [(frame, "P 7", "OS", "2026-03-14", "") for frame in (0, 1)]
    assert [reading.problem for reading in folder.read_all(scans)] == ["", ""]


def test_real_pictures_without_their_xml_keep_their_localizer(shared, tmp_path):
    source = shared / "data/check/volumes/heidelberg-healthy"
    for picture in source.glob("*.tif"):
        (tmp_path / picture.name).symlink_to(picture)
    assert np.array_equal(acquisition_in(tmp_path).localizer.pixels, acquisition_in(source).localizer.pixels)
