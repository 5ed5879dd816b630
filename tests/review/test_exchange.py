import csv
import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from octreview.domain.scan import Scan
from octreview.review.marks import Mark, mark_topic
from octreview.review.project.file import Project
from octreview.review.project.grade_book import blank_record
from octreview.review.project.record import ADJUDICATION, FLAG, GRADE, NOTE
from octreview.scans.decoding.decode import read_frame

FIRST, SECOND = "CNV/CNV-1000-1-synthetic.png", "DME/DME-2000-1-synthetic.png"
BOX = Mark(shape="box", finding="drusen", points=((30, 40), (10, 20)), size=(512, 496)).model_dump_json()


TOPICS = {"grade": GRADE, "adjudication": ADJUDICATION, "note": NOTE, "flag": FLAG}


def kind_of(record):
    return "grade" if record.topic == GRADE else f"{record.topic.kind} {record.topic.item}".strip()


class Computer:
    def __init__(self, folder, scans, octreview):
        self.scans, self.project = shutil.copytree(scans, folder / "scans"), Project(folder / "project")
        self.run = lambda *words, **how: octreview("grades", self.scans, "--project", self.project.path, *words, **how)
        self.file = folder / "grades.csv"

    def give(self, reader, path, value, kind="grade", hours_fast=0):
        frame = read_frame(self.scans / path)
        blank = blank_record(self.scans, Scan(path), frame.digest, frame.size, "", reader)
        time = (datetime.now(UTC) + timedelta(hours=hours_fast)).isoformat()
        topic = TOPICS.get(kind) or mark_topic(kind.removeprefix("mark "))
        self.project.add(replace(blank, topic=topic, value=value, blind=True, time=time))

    def export(self):
        self.run("--out", self.file)
        return self.file

    def standing(self):
        latest = {(each.reader, each.path, kind_of(each)): each.value for each in self.project.history()}
        return {key: value for key, value in latest.items() if value}


@pytest.fixture
def computers(tmp_path, scans, octreview):
    return [Computer(tmp_path / name, scans, octreview) for name in ("here", "there")]


def test_all_of_a_readers_work_arrives_and_merging_again_changes_nothing(computers, read_csv):
    here, there = computers
    for kind, value in (
        ("grade", "DME"),
        ("note", '=1+1, "é"'),
        ("flag", "yes"),
        ("mark a", BOX),
        ("adjudication", "CNV"),
    ):
        there.give("Bo", FIRST, value, kind)
    there.give("Bo", SECOND, "only a note", "note")
    here.run("--import", there.export())
    assert here.standing() == there.standing() and read_csv(here.export()) == read_csv(there.file)
    histories = [each.project.history() for each in computers]
    here.run("--import", there.file, "--import", here.file)
    there.run("--import", here.file)
    assert [each.project.history() for each in computers] == histories


def test_the_later_change_stands_whichever_file_comes_last(computers, tmp_path):
    here, there = computers
    for kind, value in (("grade", "DME"), ("mark a", BOX)):
        there.give("Bo", FIRST, value, kind)
    there.give("Bo", SECOND, "DME")
    here.run("--import", old := shutil.copy(there.export(), tmp_path / "old.csv"))
    there.give("Bo", FIRST, "CNV")
    there.give("Bo", FIRST, "", "mark a")
    there.give("Bo", SECOND, "")
    here.run("--import", there.export(), "--import", old)
    assert here.standing() == {("Bo", FIRST, "grade"): "CNV"}


def rewrite(path, change):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [change(row) for row in csv.DictReader(file)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def as_release_0_3(row):
    return {column: cell for column, cell in row.items() if column not in ("pixels", "revisions")}


@pytest.mark.parametrize("written", [dict, as_release_0_3])
@pytest.mark.parametrize("merged_before_correcting", [True, False])
def test_a_fast_clock_undoes_no_later_correction(computers, written, merged_before_correcting):
    here, there = computers
    for kind, value in (("grade", "DME"), ("note", "first")):
        there.give("Bo", FIRST, value, kind, hours_fast=5)
    if merged_before_correcting:
        here.run("--import", rewrite(there.export(), written))
    for kind, value in (("grade", "CNV"), ("note", "corrected")):
        here.give("Bo", FIRST, value, kind)
    there.give("Bo", FIRST, "yes", "flag", hours_fast=5)
    for _ in range(2):
        here.run("--import", rewrite(there.export(), written))
    expected = {("Bo", FIRST, "grade"): "CNV", ("Bo", FIRST, "note"): "corrected", ("Bo", FIRST, "flag"): "yes"}
    assert here.standing() == expected and "DME" in [record.value for record in here.project.history()]
    if written is dict:
        there.run("--import", here.export())
        assert there.standing() == expected


def test_a_slow_clock_still_brings_its_corrections(computers):
    here, there = computers
    here.give("Bo", FIRST, "DME")
    there.run("--import", here.export())
    there.give("Bo", FIRST, "CNV", hours_fast=-5)
    here.run("--import", there.export())
    assert here.standing() == {("Bo", FIRST, "grade"): "CNV"}


def test_of_two_changes_that_knew_nothing_of_each_other_the_later_stands_on_both_sides(computers):
    here, there = computers
    here.give("Bo", FIRST, "DME")
    there.give("Bo", FIRST, "CNV")
    there.run("--import", here.export())
    here.run("--import", there.export())
    assert here.standing() == there.standing() == {("Bo", FIRST, "grade"): "CNV"}


def test_a_grade_that_is_edited_in_the_file_is_taken_once(computers):
    here, _ = computers
    here.give("Bo", FIRST, "DME")
    here.run("--import", rewrite(here.export(), lambda row: row | {"grade": "CNV", "reader": "BO"}))
    assert here.standing() == {("Bo", FIRST, "grade"): "CNV"}
    here.give("Bo", FIRST, "NORMAL")
    here.run("--import", here.file)
    assert here.standing() == {("Bo", FIRST, "grade"): "NORMAL"}


def test_one_readers_marks_from_two_computers_both_stay(computers):
    here, there = computers
    here.give("Bo", FIRST, BOX, "mark a")
    there.give("Bo", FIRST, BOX, "mark b")
    here.run("--import", there.export())
    assert len(here.standing()) == 2


def test_a_renamed_scan_is_found_and_a_changed_one_gets_nothing(computers):
    here, there = computers
    for path in (FIRST, SECOND):
        there.give("Bo", path, "CNV")
    (here.scans / FIRST).rename(here.scans / "renamed.png")
    shutil.copy(next(here.scans.glob("NORMAL/*")), here.scans / SECOND)
    here.run("--import", there.export())
    assert here.standing() == {("Bo", "renamed.png", "grade"): "CNV"}


def test_a_table_typed_in_excel_merges_once_and_undoes_no_later_correction(computers):
    here, _ = computers
    here.give("Bo", SECOND, "DME")
    here.file.write_text(
        f"\ufeffMy grades;;\nPath;Reader;Grade\n{FIRST.upper().replace('/', chr(92))};bo;drusen\n;;\n", "utf-8"
    )
    here.run("--import", here.file)
    assert here.standing()["Bo", FIRST, "grade"] == "DRUSEN"
    here.give("Bo", FIRST, "CNV")
    here.run("--import", here.file)
    assert here.standing()["Bo", FIRST, "grade"] == "CNV"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"{SECOND},Bo,DEM,,", "line 3: 'DEM' is none of"),
        (f"{SECOND},,DME,,", "reader is missing"),
        (f"{FIRST},Bo,DME,,", "two grades"),
        (f"{SECOND},Bo,DME,1/2/26,", "line 3: time"),
        (f"{SECOND},Bo,DME,,[1]", "marks cannot be read"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_merged(computers, row, cause):
    here, _ = computers
    here.file.write_text(f"path,reader,grade,time,marks\n{FIRST},Bo,CNV,,\n{row}\n")
    assert cause in here.run("--import", here.file, fails=True) and not here.project.history()


def test_marks_export_as_coco_and_the_history_says_who_changed_what(computers, tmp_path, read_csv):
    here, _ = computers
    triangle = Mark(shape="polygon", finding="my own", points=((0, 0), (10, 0), (0, 10)), size=(512, 496))
    caliper = Mark(shape="caliper", finding="", points=((0, 0), (3, 4)), size=(512, 496))
    for name, value in (
        ("a", BOX),
        ("b", triangle.model_dump_json()),
        ("c", caliper.model_dump_json()),
        ("d", BOX),
        ("d", ""),
    ):
        here.give("Bo", FIRST, value, f"mark {name}")
    for grade in ("DME", "CNV"):
        here.give("Ann", SECOND, grade)
    here.run("--marks", tmp_path / "m.json", "--history", tmp_path / "h.csv")
    coco = json.loads((tmp_path / "m.json").read_text("utf-8"))
    assert coco["images"] == [{"id": 1, "file_name": FIRST, "frame": 0, "width": 512, "height": 496}]
    names = {each["id"]: each["name"] for each in coco["categories"]}
    assert [(names[each["category_id"]], each["bbox"], each["area"]) for each in coco["annotations"]] == [
        ("drusen", [10, 20, 20, 20], 400),
        ("my own", [0, 0, 10, 10], 50),
        ("caliper", [0, 0, 4.4, 5.4], pytest.approx(6.42)),  # a strip, with its corners kept in the picture
    ]
    assert (coco["annotations"][2]["length"], caliper.length((0.01, 0.01))) == (5, (50, "µm"))
    newest = read_csv(tmp_path / "h.csv")[0]
    assert [newest[name] for name in ("scan", "reader", "what", "from", "to")] == [SECOND, "Ann", "grade", "DME", "CNV"]


def test_merging_an_export_of_unchanged_pictures_decodes_none_of_them(sit, scans, tmp_path, octreview, monkeypatch):
    sit(scans, project=tmp_path / "theirs").grade("CNV", "DME")
    octreview("grades", scans, "--project", tmp_path / "theirs", "--out", tmp_path / "g.csv")
    monkeypatch.setattr("octreview.review.project.contents.cached_pixel_digest", None)
    octreview("grades", scans, "--import", tmp_path / "g.csv")
    ours, theirs = ([record.pixels for record in Project(path).history()] for path in (None, tmp_path / "theirs"))
    assert ours == theirs and len(ours) == 2 and all(ours)
