import shutil

import pydicom
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from octreview.domain.scan import Scan
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.scans.folder import ScanFolder

FIRST, SECOND = "CNV/CNV-1000-1-synthetic.png", "CNV/CNV-1000-2-synthetic.png"


@pytest.fixture
def give(sit):
    def add(root, path, grade, reader="a", frame=0):
        sit(root, reader).go_to(path, frame).grade(grade)

    return add


@pytest.fixture
def standing(cache):
    def look_up(root, reader="a"):
        folder = ScanFolder(root)
        found = zip(folder.scans(), GradeBook(Project(), folder, cache).look_up(folder.scans()), strict=True)
        return {scan.path: own.work.grades[reader] for scan, own in found if reader in own.work.grades}

    return look_up


def test_each_readers_latest_grade_stands_and_history_keeps_all(scans, give, standing):
    for grade, reader in (("DME", "a"), ("CNV", "a"), ("DRUSEN", "b"), ("", "b")):
        give(scans, FIRST, grade, reader)
    assert (standing(scans), standing(scans, "b"), len(Project().history())) == ({FIRST: "CNV"}, {}, 4)


def test_grades_follow_moved_files_and_show_from_a_subfolder(scans, give, standing):
    give(scans, FIRST, "DME")
    moved = scans.rename(scans.with_name("elsewhere"))
    (moved / FIRST).rename(moved / "DME" / "renamed.png")
    assert standing(moved) == {"DME/renamed.png": "DME"}
    assert standing(moved / "DME") == {"renamed.png": "DME"}


def test_swapped_names_do_not_swap_grades(scans, give, standing):
    give(scans, FIRST, "DME")
    (scans / FIRST).rename(scans / "spare")
    (scans / SECOND).rename(scans / FIRST)
    (scans / "spare").rename(scans / SECOND)
    assert standing(scans) == {SECOND: "DME"}


def test_identical_files_keep_their_own_grades(scans, give, standing):
    shutil.copy(scans / FIRST, scans / SECOND)
    give(scans, FIRST, "CNV")
    assert standing(scans) == {FIRST: "CNV"}
    give(scans, SECOND, "DRUSEN")
    assert list(standing(scans).values()) == list(standing(scans / "CNV").values()) == ["CNV", "DRUSEN"]


def test_a_readers_classes_can_replace_the_labels(scans, give, cache):
    give(scans, FIRST, "DME")
    give(scans, SECOND, "UNGRADABLE")
    folder = ScanFolder(scans)
    assert GradeBook(Project(), folder, cache).as_labels(folder.scans(), "a") == [
        Scan(FIRST, 0, "1000", "DME", "Kermany-style names")
    ]


def test_the_command_exports_grades_as_text(scans, give, octreview, tmp_path, read_csv):
    give(scans, FIRST, "DME", reader="=1+1")
    octreview("grades", scans, "--out", tmp_path / "g.csv")
    (row,) = read_csv(tmp_path / "g.csv")
    assert list(row.items())[:4] == [("path", FIRST), ("frame", "0"), ("reader", "'=1+1"), ("grade", "DME")]


def test_a_correction_survives_renaming_back(scans, give, standing):
    give(scans, FIRST, "CNV")
    (scans / FIRST).rename(scans / "z.png")
    give(scans, "z.png", "NORMAL")
    (scans / "z.png").rename(scans / FIRST)
    assert standing(scans) == {FIRST: "NORMAL"}


def test_identical_files_of_one_name_stay_apart_at_any_level_and_after_a_move(scans, give, standing):
    shutil.copytree(scans / "CNV", scans / "copy")
    twin = FIRST.replace("CNV/", "copy/")
    give(scans, FIRST, "CNV")
    give(scans, twin, "DME")
    assert list(standing(scans / "CNV").values()) == ["CNV"]
    moved = scans.rename(scans.with_name("moved"))
    assert standing(moved) == {FIRST: "CNV", twin: "DME"}
    assert list(standing(moved / "CNV").values()) == ["CNV"]
    (moved / twin).unlink()
    assert standing(moved) == {FIRST: "CNV"}


def test_a_copy_gains_no_grade_from_the_parent_or_after_a_move(scans, give, standing):
    shutil.copy(scans / FIRST, scans / SECOND)
    give(scans / "CNV", FIRST.removeprefix("CNV/"), "DRUSEN")
    assert standing(scans) == {FIRST: "DRUSEN"}
    assert standing(scans.rename(scans.with_name("moved"))) == {FIRST: "DRUSEN"}


def test_a_reference_may_be_spelt_in_any_letter_case(scans, give, cache):
    give(scans, FIRST, "DME", "José")
    folder = ScanFolder(scans)
    assert len(GradeBook(Project(), folder, cache).as_labels(folder.scans(), "JOSE\u0301")) == 1


def anonymise(path, new_path):
    file = pydicom.dcmread(path)
    file.PatientName, file.PatientID = "", "study 12"
    path.unlink()
    file.save_as(new_path)


@pytest.mark.parametrize("new_name", ["a.dcm", "1.2.840.5"])
def test_grades_outlast_an_anonymiser_but_not_other_pixels(tmp_path, slices, write_dicom, give, sit, new_name):
    root = write_dicom(tmp_path / "p" / "a.dcm", slices).parent
    give(root, "a.dcm", "DME", frame=1)
    give(root, "a.dcm", "CNV", frame=2)
    anonymise(root / "a.dcm", root / new_name)
    assert sit(root).grades == ["", "DME", "CNV", "", ""]
    give(root, new_name, "NORMAL", frame=1)
    assert sit(root).grades == ["", "NORMAL", "CNV", "", ""]
    write_dicom(root / new_name, slices[[0, 1, 3, 2, 4]])
    assert sit(root).grades == ["", "NORMAL", "", "", ""]


def test_a_picture_keeps_its_grade_when_its_metadata_changes(scans, give, standing):
    give(scans, FIRST, "DME")
    comment = PngInfo()
    comment.add_text("Comment", "checked")
    with Image.open(scans / FIRST) as picture:
        picture.copy().save(scans / FIRST, pnginfo=comment)
    assert standing(scans) == {FIRST: "DME"}
    assert standing(scans / "CNV") == {FIRST.removeprefix("CNV/"): "DME"}


def test_a_grades_file_finds_scans_that_have_been_anonymised(tmp_path, slices, write_dicom, give, sit, octreview):
    root = write_dicom(tmp_path / "p" / "a.dcm", slices).parent
    give(root, "a.dcm", "DME", frame=1)
    octreview("grades", root, "--out", tmp_path / "g.csv")
    anonymise(root / "a.dcm", root / "b.dcm")
    octreview("grades", root, "--project", tmp_path / "other", "--import", tmp_path / "g.csv")
    assert sit(root, project=tmp_path / "other").grades == ["", "DME", "", "", ""]
