import shutil

import pytest

from octreview.review.grades import GradeBook
from octreview.review.project import Grade, Project
from octreview.scans.folder import ScanFolder
from octreview.scans.scan import Scan

FIRST, SECOND = "CNV/CNV-1000-1-synthetic.png", "CNV/CNV-1000-2-synthetic.png"


def give(root, path, grade, reader="a"):
    reading = ScanFolder(root).read(Scan(path))
    Project().add(Grade(path, 0, reading.digest, reading.size, reader, grade))


@pytest.fixture
def standing(cache):
    def look_up(root, reader="a"):
        folder = ScanFolder(root)
        found = zip(folder.scans(), GradeBook(Project(), folder, cache).standing(folder.scans()), strict=True)
        return {scan.path: grades[reader].grade for scan, grades in found if reader in grades}

    return look_up


def test_each_readers_latest_grade_stands_and_history_keeps_all(scans, standing):
    for grade, reader in (("DME", "a"), ("CNV", "a"), ("DRUSEN", "b"), ("", "b")):
        give(scans, FIRST, grade, reader)
    assert (standing(scans), standing(scans, "b"), len(Project().history())) == ({FIRST: "CNV"}, {}, 4)


def test_grades_follow_moved_files_and_show_from_a_subfolder(scans, standing):
    give(scans, FIRST, "DME")
    moved = scans.rename(scans.with_name("elsewhere"))
    (moved / FIRST).rename(moved / "DME" / "renamed.png")
    assert standing(moved) == {"DME/renamed.png": "DME"}
    assert standing(moved / "DME") == {"renamed.png": "DME"}


def test_swapped_names_do_not_swap_grades(scans, standing):
    give(scans, FIRST, "DME")
    (scans / FIRST).rename(scans / "spare")
    (scans / SECOND).rename(scans / FIRST)
    (scans / "spare").rename(scans / SECOND)
    assert standing(scans) == {SECOND: "DME"}


def test_identical_files_keep_their_own_grades(scans, standing):
    shutil.copy(scans / FIRST, scans / SECOND)
    give(scans, FIRST, "CNV")
    assert standing(scans) == {FIRST: "CNV"}
    give(scans, SECOND, "DRUSEN")
    assert list(standing(scans).values()) == list(standing(scans / "CNV").values()) == ["CNV", "DRUSEN"]


def test_a_readers_classes_can_replace_the_labels(scans, cache):
    give(scans, FIRST, "DME")
    give(scans, SECOND, "UNGRADABLE")
    folder = ScanFolder(scans)
    assert GradeBook(Project(), folder, cache).as_labels(folder.scans(), "a") == [Scan(FIRST, 0, "1000", "DME")]


def test_the_command_exports_grades_as_text(scans, octreview, tmp_path, read_csv):
    give(scans, FIRST, "DME", reader="=1+1")
    octreview("grades", scans, "--out", tmp_path / "g.csv")
    (row,) = read_csv(tmp_path / "g.csv")
    assert list(row.items())[:4] == [("path", FIRST), ("frame", "0"), ("reader", "'=1+1"), ("grade", "DME")]
