"""The commands validate another tool's predictions, and report the judgements of its errors."""

import json

import pytest
from other_tool import write_other_tools_predictions

from octreview.analysis.asking import ask, open_predictor
from octreview.analysis.judging.judgement import Judgement
from octreview.analysis.judging.saving import save_judgement
from octreview.errors import UserError
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook


@pytest.fixture(autouse=True)
def no_backbone(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def theirs(scans, tmp_path):
    return write_other_tools_predictions(scans, tmp_path / "theirs.csv")


def test_one_command_maps_labels_and_sets_a_file_beside_the_starter(octreview, scans, theirs, tmp_path):
    labels = {"CNV": "wet", "DRUSEN": "wet", "DME": "DME", "NORMAL": "NORMAL"}
    lines = [f"{path.name},{labels[path.parent.name]},{path.parent.name[0]}" for path in scans.glob("*/*")]
    (scans / "labels.csv").write_text("\n".join(["file,label,site", *lines]))
    common = (scans, "--model", theirs, "--map", "wet=CNV,DRUSEN")
    point = tmp_path / "point.json"
    result = json.loads(
        octreview("validate", *common, "--by", "site", "--sensitivity", "80%", "--save-point", point, "--json")
    )
    assert (result["models"], result["baseline"]) == (["theirs.csv", "MoE"], "MoE")
    assert result["left_out"] == {"not in the predictions file": 1}
    assert result["confusion"]["scan"]["theirs.csv"] == {
        "labels": ["WET", "DME", "NORMAL"],
        "columns": ["WET", "DME", "NORMAL", "other", "unfamiliar"],
        "counts": [[4, 0, 0, 0, 0], [0, 1, 0, 1, 0], [0, 0, 1, 0, 0]],
    }
    assert {row["group"]: row["size"] for row in result["figures"] if row["unit"] == "scan"} == {
        "": 7,
        "C": 2,
        "D": 4,
        "N": 1,
    }
    text = octreview("validate", *common, "--point", point)
    assert "chosen for 80% sensitivity" in text and "chosen on these same patients" in text

    octreview("report", *common, "--out", tmp_path / "r.html", "--identify")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "All errors" in page and page.count("Label DME, called other") == 1 and "Label WET" not in page


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--map", "AMD=CNV"), "no scan has that label"),
        (("--map", "CNV=DME"), "that the model lacks"),
        (("--by", "site"), "no column site"),
        (("--target", "CNV"), "--sensitivity 0.95"),
        (("--point", "theirs.csv"), "no operating point"),
        (("--model", "theirs.csv", "--out", "theirs.csv"), "given twice"),
    ],
)
def test_a_mistake_is_named_before_any_scan_is_classified(octreview, scans, theirs, monkeypatch, options, cause):
    monkeypatch.chdir(theirs.parent)
    monkeypatch.delattr("octreview.inference.predictor.Predictor.predict")
    assert cause in octreview("validate", scans, *options, fails=True)


def test_judgements_reach_the_report_the_corrected_table_and_another_project(
    octreview, scans, theirs, tmp_path, cache, read_csv
):
    names = [path.name for path in sorted(scans.glob("*/*"))]
    (scans / "sites.csv").write_text("file,patient,site\n" + "".join(f"{name},{name[-8:]},North\n" for name in names))
    project = Project()
    book = GradeBook(project, open_folder(scans, project), cache)
    listed = book.folder.scans()
    question = ask(book, listed, [open_predictor(theirs, book, listed)])
    right, first, second = question.listed[0], *question.listed[4:6]
    save_judgement(book, question, first, Judgement.LABEL_WRONG, "Ann", note="Fluid; ask Jane")
    save_judgement(book, question, second, Judgement.AMBIGUOUS, "ann")
    with pytest.raises(UserError, match="no error"):
        save_judgement(book, question, right, Judgement.MODEL_WRONG, "Ann")

    octreview("grades", scans, "--out", tmp_path / "g.csv")
    elsewhere = ("--project", tmp_path / "other.octreview")
    octreview("grades", scans, "--import", tmp_path / "g.csv", *elsewhere)
    report = ("report", scans, "--model", theirs, "--segmenter", "none", *elsewhere)
    octreview(*report, "--out", tmp_path / "r.html", "--corrected-labels", table := tmp_path / "l.csv")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "Judged by Ann: the label is wrong" in page and "Corrected label: CNV" in page and "Jane" not in page
    as_labelled, as_corrected = page.split("As corrected")[1].split("Accuracy")[1].split("</td>")[1:3]
    assert as_labelled.endswith(" 4/7") and as_corrected.endswith(" 5/6")
    octreview(*report, "--out", tmp_path / "r.csv", "--notes", "--corrected-labels", table)
    cases = {(row["judgement"], row["corrected_label"], row["notes"]) for row in read_csv(tmp_path / "r.csv")}
    assert cases == {("label wrong", "CNV", "Ann: Fluid; ask Jane"), ("ambiguous", "", "")}

    assert {row["site"] for row in read_csv(table)} == {"North"}
    relabelled = open_folder(scans, project, str(table)).scans()
    changed = [(new.path, new.label) for old, new in zip(listed, relabelled, strict=True) if old != new]
    assert changed == [(first.scan.path, "CNV")]
    for unsafe, cause in ((scans / "l.csv", "Save it elsewhere"), (theirs, "given twice")):
        assert cause in octreview(*report, "--out", tmp_path / "r.csv", "--corrected-labels", unsafe, fails=True)
