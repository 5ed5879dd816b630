import numpy as np
import pytest
from pydicom import dcmread, uid
from pydicom.fileset import FileSet
from scanner_files import item

from octreview.domain.patient import Series
from octreview.scans.corrections import ListingNotes
from octreview.scans.folder import ScanFolder


def in_stack(stack, place):
    return item(FrameContentSequence=[item(StackID=stack, InStackPositionNumber=place)])


def on_localizer(row):
    location = item(ReferencedSOPInstanceUID="1.9", ReferenceCoordinates=[row, 100, row, 600])
    return item(OphthalmicFrameLocationSequence=[location])


def volumes(path):
    found = {}
    for scan in ScanFolder(path).scans():
        found.setdefault(scan.volume or scan.path, []).append((scan.path, scan.frame))
    return list(found.values())


@pytest.fixture
def small(slices):
    return slices[:4, ::8, ::8].copy()


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ([in_stack("1", 2), in_stack("2", 1), in_stack("1", 1), in_stack("2", 2)], [[2, 0], [1, 3]]),
        ([in_stack(stack, 1) for stack in "1234"], [[0, 1, 2, 3]]),
        ([item(FrameAnatomySequence=[item(FrameLaterality=side)]) for side in "RLRL"], [[0, 2], [1, 3]]),
    ],
)
def test_a_file_is_split_by_stack_and_by_eye(tmp_path, small, write_dicom, groups, expected):
    folder = ScanFolder(write_dicom(tmp_path / "a", small, PerFrameFunctionalGroupsSequence=groups))
    assert [[frame for _, frame in volume] for volume in volumes(tmp_path)] == expected
    assert all(np.array_equal(folder.read(scan).pixels, small[scan.frame]) for scan in folder.scans())


@pytest.mark.parametrize(("keyword", "values"), [("ImageLaterality", "RLRL"), ("PatientID", "7878")])
def test_one_series_never_joins_two_eyes(tmp_path, small, write_dicom, keyword, values):
    for number, value in enumerate(values):
        elements = {"SeriesInstanceUID": "1.2", "InstanceNumber": 9 - number, keyword: value}
        write_dicom(tmp_path / f"IM{number}", small[number], **elements)
    assert volumes(tmp_path) == [[("IM2", 0), ("IM0", 0)], [("IM3", 0), ("IM1", 0)]]


def test_the_parts_of_a_concatenation_are_one_volume(tmp_path, small, write_dicom):
    for name, number in (("a", 2), ("b", 1)):
        write_dicom(tmp_path / name, small[:2], ConcatenationUID="1.5", InConcatenationNumber=number)
    assert volumes(tmp_path) == [[("b", 0), ("b", 1), ("a", 0), ("a", 1)]]


@pytest.mark.parametrize("frames_in_a_file", [1, 4])
def test_the_referenced_fundus_image_gives_the_scale_of_positions(tmp_path, small, write_dicom, frames_in_a_file):
    groups = [on_localizer(400 - 10 * number) for number in range(4)]
    for first in range(0, 4, frames_in_a_file):
        part = slice(first, first + frames_in_a_file)
        elements = {"SeriesInstanceUID": "1.2", "PerFrameFunctionalGroupsSequence": groups[part]}
        write_dicom(tmp_path / f"IM{first}", small[part].squeeze(), InstanceNumber=first, **elements)
    fundus = {"SOPInstanceUID": "1.9", "PixelSpacing": [0.02, 0.01], "SharedFunctionalGroupsSequence": []}
    write_dicom(tmp_path / "last", small[0], Modality="OP", **fundus)
    geometry = Series(tuple(ScanFolder(tmp_path).scans())).geometry
    assert (geometry.pattern, geometry.positions[0], geometry.runs_upwards) == ("raster", ((1, 8), (6, 8)), True)
    assert geometry.slice_spacing == pytest.approx(0.2)


def test_captures_are_scans_unless_they_are_known_to_be_something_else(tmp_path, small, write_dicom):
    capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "StudyDate": "", "ContentDate": "20270101"}
    for modality in ("OT", "OCT", "OP", "CT"):
        write_dicom(tmp_path / modality, small[0], Modality=modality, **capture)
    write_dicom(tmp_path / "fundus", small[0], Modality="OT", SOPInstanceUID="1.9", SeriesInstanceUID="1.3", **capture)
    write_dicom(tmp_path / "line", small[0], PerFrameFunctionalGroupsSequence=[on_localizer(9)])
    dates = {scan.path: scan.iso_date for scan in ScanFolder(tmp_path).scans()}
    assert dates == {"OT": "", "OCT": "", "line": "2026-03-14"}


def test_a_dicomdir_opens_the_files_below_it(tmp_path, small, write_dicom):
    study = {"StudyInstanceUID": "1.1", "StudyID": "1", "StudyTime": "1200", "SeriesInstanceUID": "1.2"}
    file_set = FileSet()
    for number in (1, 2):
        file_set.add(dcmread(write_dicom(tmp_path / "a", small[0], SeriesNumber=1, InstanceNumber=number, **study)))
    file_set.write(tmp_path / "disc")
    notes = ListingNotes()
    assert ScanFolder(tmp_path / "disc/DICOMDIR").scans(notes) == ScanFolder(tmp_path / "disc").scans()
    assert [len(volume) for volume in volumes(tmp_path / "disc")] == [2]
    assert [skipped.examples for skipped in notes.skipped.values()] == [["DICOMDIR"]]
