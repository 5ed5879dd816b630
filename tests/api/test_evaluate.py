"""`evaluate` gives the figures of `octreview validate`, and its errors can be judged and reported."""

import json
import runpy
import shutil
import sys
from pathlib import Path

import pytest

import octreview as api

ROOT = Path(__file__).parents[2]
CLASSES = ["CNV", "DME", "DRUSEN", "NORMAL"]
MAPPING = {"amd": ["CNV", "DRUSEN"]}


@pytest.fixture
def outside(scans, tmp_path):
    """Its label table joins CNV and DRUSEN as AMD, and names a site. The tool calls the first scan wrongly."""
    labels, calls = ["file,label,patient,site"], ["path,p_CNV,p_DME,p_DRUSEN,p_NORMAL"]
    for number, path in enumerate(sorted(scans.glob("*/*"))):
        label = path.parent.name
        labels.append(f"{path.name},{'AMD' if label in MAPPING['amd'] else label},p{number},{'NS'[number % 2]}")
        call = label if number else "DME"
        calls.append(",".join([f"{label}/{path.name}", *("0.7" if name == call else "0.1" for name in CLASSES)]))
    (scans / "labels.csv").write_text("\n".join(labels))
    (tmp_path / "tool.csv").write_text("\n".join(calls))
    return scans, tmp_path / "tool.csv"


def test_the_figures_are_the_commands_from_files_and_from_arrays(outside, octreview):
    scans, tool = outside
    printed = octreview("validate", scans, "--model", tool, "--map", "AMD=CNV,DRUSEN", "--by", "site", "--json")
    evaluation = api.evaluate(scans, tool, mapping=MAPPING, by="site")
    assert evaluation.rows() == json.loads(printed)["figures"] and evaluation.models == ["tool.csv", "MoE"]
    assert evaluation.confusion().to_frame().loc["AMD", ["AMD", "DME", "NORMAL"]].tolist() == [3, 1, 0]
    assert evaluation.value("AMD sensitivity") == 0.75 and "for each site" in str(evaluation)

    table = api.open(scans).scans.to_frame()
    arrays = [scan.pixels() for scan in api.open(scans).scans]
    given = {
        "labels": table["label"],
        "patients": table["patient"],
        "by": {"site": ["N", "S"] * 4},
    }
    of_arrays = api.evaluate(arrays, "moe", mapping=MAPPING, **given)
    assert of_arrays.rows() == api.evaluate(scans, "moe", mapping=MAPPING, by="site").rows()


def test_a_data_frames_columns_are_subgroups_but_their_names_are_no_patients(scans):
    table = api.open(scans).scans.to_frame().assign(site=["N", "S"] * 4, age=range(50, 90, 5))
    assert api.evaluate(scans, by=table["site"]).rows() == api.evaluate(scans, by={"site": table["site"]}).rows()
    assert "60 to under 75" in str(api.evaluate(scans, by={"age:60,75": table["age"]}))
    with pytest.raises(api.UserError, match="8 scans, but 1 patients"):
        api.evaluate(scans, patients="patient")


def test_two_clinics_keep_their_own_tables_and_patients(scans, tmp_path):
    clinics = [tmp_path / "north", tmp_path / "south"]
    for first, clinic in enumerate(clinics):
        clinic.mkdir()
        lines = ["file,label,patient,site"]
        for number, path in enumerate(sorted(scans.glob("*/*"))[first::2]):
            shutil.copy(path, clinic / f"{number}.png")
            lines.append(f"{number}.png,{path.parent.name},{number + 1},site {clinic.name}")
        (clinic / "labels.csv").write_text("\n".join(lines))
    with pytest.raises(api.UserError, match="both have a patient 1"):
        api.evaluate(clinics)
    printed = str(api.evaluate(clinics, by="site", patients=range(1, 9)))
    assert "site north" in printed and "site south" in printed


def test_a_data_frame_of_answers_still_says_which_scans_were_seen(scans, tmp_path, octreview):
    table = api.classify(scans).to_frame().assign(seen=[True] * 2 + [False] * 6)
    table.to_csv(tmp_path / "p.csv", index=False)
    assert json.loads(octreview("evaluate", tmp_path / "p.csv", "--json"))["seen"] == 2
    table.assign(seen="perhaps").to_csv(tmp_path / "p.csv", index=False)
    assert "neither yes nor no" in octreview("evaluate", tmp_path / "p.csv", fails=True)


def test_a_point_is_chosen_on_some_patients_and_applied_to_the_rest(scans, tmp_path):
    folder = api.open(scans)
    chosen = api.evaluate(folder.scans[::2], "moe", sensitivity=1)
    assert chosen.value("sensitivity", task="operating point") == 1 and chosen.confusion().counts.sum() == 4
    chosen.operating_point.save(tmp_path / "point.json")
    applied = api.evaluate(folder.scans[1::2], "moe", operating_point=tmp_path / "point.json")
    assert applied.operating_point == chosen.operating_point


def test_a_judged_error_reaches_the_project_the_report_and_the_corrected_labels(outside, tmp_path, read_csv):
    scans, tool = outside
    evaluation = api.evaluate(scans, tool, mapping=MAPPING)
    (error,) = evaluation.errors()
    assert (error.label, error.call, error.judgement) == ("AMD", "DME", "") and error.pixels().ndim == 2
    assert evaluation.errors(between=("DME", "NORMAL")) == []
    error.judge("label wrong", reader="Ann", note="small cysts")
    assert api.evaluate(scans, tool, mapping=MAPPING).errors()[0].judgement == "label wrong"
    (case,) = read_csv(evaluation.error_report(tmp_path / "errors.csv"))
    assert case["judgement"] == "label wrong" and error.path not in case.values()
    for notes in (False, True):
        page = evaluation.error_report(tmp_path / "errors.html", notes=notes, outlines=False)
        assert ("small cysts" in page.read_text("utf-8")) == notes
    corrected = evaluation.corrected_labels(tmp_path / "corrected.csv")
    assert api.evaluate(scans, tool, mapping=MAPPING, labels=corrected).errors() == []
    assert "corrected" in evaluation.report(tmp_path / "figures.html").read_text("utf-8")
    for write in (evaluation.report, evaluation.error_report, evaluation.corrected_labels):
        for taken in (tool, scans / "labels.csv"):
            with pytest.raises(api.UserError):
                write(taken)


def test_the_example_goes_from_a_folder_to_a_confusion_matrix(scans, monkeypatch, capsys):
    shutil.rmtree(scans / "DME")
    monkeypatch.setattr(sys, "argv", ["example", str(scans)])
    runpy.run_path(ROOT / "examples/confusion_matrix.py")
    rows = [line.split() for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    assert rows[0][3:] == [*CLASSES, "other", "unfamiliar"]
    totals = {label: sum(map(int, counts)) for label, *counts in rows[1:]}
    assert totals == {"CNV": 2, "DME": 0, "DRUSEN": 2, "NORMAL": 2}
