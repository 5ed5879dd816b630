"""Answers are exported, merged, compared and used as a reference."""

import csv
import json
import shutil

import openpyxl
import pytest
from reading_centre import answers, fluid_form, press

from octreview.errors import UserError
from octreview.reports.readers import merge_summary
from octreview.review.exchange.export import export_answers
from octreview.review.exchange.merge import import_grades
from octreview.review.exchange.spreadsheets import is_rewritten
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook


@pytest.fixture
def exported(sit, clinic, tmp_path, octreview, read_csv):
    """Reader 007 has answered the first series on another computer."""
    Project(tmp_path / "there").set_form(fluid_form())
    desk = press(sit(clinic, "007", project=tmp_path / "there"), "111.125 12 1")
    desk.state.answering.type("6/9")
    press(desk, " ")
    octreview("grades", clinic, "--project", tmp_path / "there", "--answers", tmp_path / "a.csv")
    return read_csv(tmp_path / "a.csv")


def write(path, rows, encoding="utf-8", delimiter=","):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def merge(sit, clinic, cache):
    session = sit(clinic).session
    scans = [entry.scan for entry in session.entries]
    return lambda file: merge_summary(import_grades(GradeBook(Project(), session.folder, cache), scans, file))


def standing(project):
    return {record.asked.code: (record.reader, record.value) for record in Project(project).history()}


def test_the_table_has_a_row_for_each_answer(exported):
    assert [(row["question"], row["answer"], row["asked_of"], row["volume"]) for row in exported] == [
        ("quality", "good", "series", "a.tif"),
        ("fluid", "yes", "series", "a.tif"),
        ("height", "1.125", "series", "a.tif"),
        ("others", "atrophy; tear", "series", "a.tif"),
        ("activity", "active", "visit", ""),
        ("comment", "6/9", "visit", ""),
    ]


@pytest.mark.parametrize("option", ["--answers", "--out"])
def test_either_file_brings_its_questions_and_merges_once(exported, clinic, tmp_path, octreview, merge, option):
    octreview("grades", clinic, "--project", tmp_path / "there", option, tmp_path / "sent.csv")
    assert "form does not ask “Quality”" in merge(tmp_path / "sent.csv")
    assert standing(None) == standing(tmp_path / "there")
    for file in ("sent.csv", "a.csv"):
        assert ": 0 added" in merge(tmp_path / file)


def test_a_table_that_a_german_excel_has_saved_gives_the_same_answers(exported, clinic, tmp_path, octreview):
    rewritten = {"007": "7", "1.125": "1125", "6/9": "06. Sep", "2026-01-05": "05.01.2026"}
    rows = [{column: rewritten.get(cell, cell) for column, cell in row.items()} for row in exported[::-1]]
    book = openpyxl.Workbook()
    for cells in (rows[0], *(row.values() for row in rows)):
        book.active.append(list(cells))
    book.save(tmp_path / "a.xlsx")
    for file in (write(tmp_path / "a.csv", rows, "cp1252", ";"), tmp_path / "a.xlsx"):
        project = tmp_path / f"from {file.name}"
        octreview("grades", clinic, "--project", project, "--import", file)
        assert standing(project) == standing(tmp_path / "there")


@pytest.mark.parametrize(
    ("exported", "untouched", "edited"),
    [
        ("12.5", ["12,5", "12.50", "12. Mai", "2027-05-12"], ["125", "12.6", "12,4"]),
        ("1-5", ["01-May", "05-Jan", "1/5/2027"], ["6-10", "06-Oct", "1-50"]),
        ("6/9", ["9-Jun", "06.09.2027"], ["6/12", "6/9 left"]),
        ("123456789012", ["1.23457E+11"], ["123456789013"]),
        ("9:30", ["09:30", "9:30:00 AM"], ["9:45"]),
        ("true", ["TRUE"], ["True", "false"]),
    ],
)
def test_an_edit_is_told_from_a_spreadsheets_rewriting(exported, untouched, edited):
    assert [cell for cell in untouched + edited if is_rewritten(cell, exported)] == untouched


def test_an_edited_cell_is_a_new_answer_that_an_older_table_cannot_undo(exported, clinic, tmp_path, octreview, sit):
    exported[1] |= {"answer": "No", "blind": "yes"}
    for file in (write(tmp_path / "edited.csv", exported), tmp_path / "a.csv"):
        octreview("grades", clinic, "--project", tmp_path / "there", "--import", file)
    given = answers(sit(clinic, "007", project=tmp_path / "there"), 0)
    assert given["fluid"] == "no" and "height" not in given
    assert not Project(tmp_path / "there").history()[-1].blind


def test_an_answer_that_an_edit_rules_out_is_not_exported_again(exported, clinic, tmp_path, octreview, read_csv):
    exported[1] |= {"answer": "no"}
    octreview("grades", clinic, "--import", write(tmp_path / "edited.csv", exported), "--answers", tmp_path / "b.csv")
    given = {row["question"]: row["answer"] for row in read_csv(tmp_path / "b.csv")}
    assert given["fluid"] == "no" and "height" not in given


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c.tif,Bo,height,950", "line 3, height: Give at most 900 µm"),
        ("c.tif,Bo,quality,fine", "'fine' is none of good, fair, poor"),
        ("c.tif,Bo,colour,red", "none of this project's questions"),
        ("b.tif,Bo,activity,active", "give one reader two answers"),
    ],
)
def test_one_bad_typed_row_merges_nothing(tmp_path, merge, row, cause):
    Project().set_form(fluid_form())
    (tmp_path / "typed.csv").write_text(f"path,reader,question,answer\na.tif,Bo,Activity,DRY\n{row}\n")
    with pytest.raises(UserError, match=cause):
        merge(tmp_path / "typed.csv")
    assert not Project().history()


def test_a_blinded_readers_table_names_nobody_and_finds_renamed_scans(sit, clinic, tmp_path, cache, octreview):
    Project().set_form(fluid_form())
    press(sit(clinic, "Ann"), "1")
    desk = sit(clinic, "Bo", blind=True)
    session = press(desk.go_to("c.tif"), "2202 ").session
    scans = [entry.scan for entry in session.entries]
    assert export_answers(GradeBook(session.project, session.folder, cache), scans, tmp_path / "a.csv", "Bo") == 4
    assert not any(secret in (tmp_path / "a.csv").read_text() for secret in ("Ann", ".tif", "p1", "2026-02-05"))
    copy = shutil.copytree(clinic, tmp_path / "copy")
    (copy / "c.tif").rename(copy / "d.tif")
    octreview("grades", copy, "--project", tmp_path / "here", "--import", tmp_path / "a.csv")
    assert answers(sit(copy, "Bo", project=tmp_path / "here"), 8)["activity"] == "dry"


def test_a_grades_file_shows_the_grade_of_an_eye_and_refuses_a_change_to_it(
    sit, clinic, tmp_path, octreview, read_csv, merge
):
    desk = sit(clinic)
    press(desk.do(desk.state.answering.toggle_eye), "2")
    octreview("grades", clinic, "--out", tmp_path / "g.csv")
    (row,) = read_csv(tmp_path / "g.csv")
    assert (row["grade"], row["eye_grade"]) == ("", "DME")
    with pytest.raises(UserError, match="eye_grade cannot be changed"):
        merge(write(tmp_path / "g.csv", [row | {"eye_grade": "CNV"}]))


@pytest.fixture
def read_twice(sit, clinic):
    Project().set_form(fluid_form())
    press(sit(clinic, "Ann"), "11100 1 1 " + "21200 0" + "31300 02 ")
    press(sit(clinic, "Bo"), "11110 1 1 " + "31230 2 " + "U1290 01 ")


def test_each_question_has_its_statistic_and_a_series_counts_once(read_twice, clinic, octreview, tmp_path, read_csv):
    printed = octreview("agreement", clinic, "--json", "--plots", tmp_path / "p.svg", "--out", tmp_path / "k.csv")
    rows = json.loads(printed)["questions"]
    assert [(row["title"], row["part"], row["statistic"], row["count"]) for row in rows] == [
        ("Quality", "", "Weighted kappa", 2),
        ("Quality", "can be graded", "Cohen", 3),
        ("Fluid", "", "Cohen", 3),
        ("Height (µm)", "", "ICC(2,1)", 3),
        ("Other findings", "tear", "Cohen", 3),
        ("Other findings", "atrophy", "Cohen", 3),
        ("Activity", "", "Cohen", 2),
    ]
    assert [row["value"] for row in rows[:3]] == [0.5, 0, None]
    assert rows[3]["differences"]["differences"] == [-10, -30, 10]
    assert (tmp_path / "p.svg").read_text("utf-8").count("<circle") == 3
    assert float(read_csv(tmp_path / "k.csv")[3]["mean_difference"]) == -10
    assert "Readers disagree on 5 answers" in octreview("agreement", clinic)


def test_any_one_choice_question_can_be_the_reference(read_twice, sit, clinic, cache):
    session = sit(clinic).session
    scans = [entry.scan for entry in session.entries]
    book = GradeBook(session.project, session.folder, cache)
    assert [scan.label for scan in book.as_labels(scans, "ann:activity")] == ["ACTIVE"] * 6 + ["DRY"] * 3
    assert [scan.label for scan in book.as_labels(scans, "adjudicated:quality")] == ["GOOD"] * 3
    assert set(book.references(scans)) == set(session.work.references) - {"Ann", "Bo"}
