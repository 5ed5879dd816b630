import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from octreview.gui.shell.startup import DEBIAN_PACKAGES


def test_scan_lists_every_file_with_its_status(octreview, scans, tmp_path, read_csv):
    (scans / "broken.jpg").write_text("not a picture")
    octreview("scan", scans, "--out", tmp_path / "scans.csv")
    broken, first, *rest = read_csv(tmp_path / "scans.csv")
    assert broken["status"] == "unreadable: not a JPEG, PNG, BMP or TIFF image"
    assert list(first.items()) == [
        ("path", "CNV/CNV-1000-1-synthetic.png"),
        ("frame", "0"),
        ("patient", "1000"),
        ("label", "CNV"),
        ("status", "ok"),
    ]
    assert len(rest) == 7


def test_predictions_feed_evaluate(octreview, scans, tmp_path, read_csv):
    (scans / "CNV" / "CNV-1-1.png").touch()
    out = tmp_path / "p.csv"
    octreview("predict", scans, "--out", out)
    empty, *rows = read_csv(out)
    assert ",".join(empty) == "path,frame,patient,label,status,prediction,p_CNV,p_DME,p_DRUSEN,p_NORMAL,experts,seen"
    assert (empty["status"], empty["prediction"], empty["p_CNV"]) == ("unreadable: the file is empty", "", "")
    for row in rows:
        probabilities = {name[2:]: float(value) for name, value in row.items() if name.startswith("p_")}
        assert sum(probabilities.values()) == pytest.approx(1, abs=1e-4)
        assert row["prediction"] == max(probabilities, key=probabilities.get)
        assert [step in "1234" for step in row["experts"].split("-")] == [True] * 3
    figures = json.loads(octreview("evaluate", out, "--json"))
    assert figures["coverage"] == 8 / 9
    assert figures["accuracy"] == sum(row["prediction"] == row["label"] for row in rows) / 8
    assert "Left out, no call: 1 scan." in octreview("evaluate", out)


def test_no_command_replaces_the_label_table_or_an_edited_listing(scans, octreview):
    table = scans / "labels.csv"
    for _ in range(2):
        octreview("scan", scans, "--out", table)
    edited = table.read_text("utf-8").replace(",NORMAL,", ",HEALTHY,")
    table.write_text(edited, "utf-8")
    for command in ("scan", "predict", "split"):
        assert "another name" in octreview(command, scans, "--out", table, fails=True)
    assert "another name" in octreview("compare", "a.csv", "b.csv", "--out", table, fails=True)
    assert table.read_text("utf-8") == edited


def test_split_keeps_patients_whole(octreview, synthetic, tmp_path, read_csv):
    octreview("split", synthetic, "--out", tmp_path / "s.csv")
    rows = read_csv(tmp_path / "s.csv")
    assert list(rows[0]) == ["path", "patient", "label", "subset"]
    assert len({(row["patient"], row["subset"]) for row in rows}) == 20
    assert len({(row["label"], row["subset"]) for row in rows}) == 12


def test_split_keeps_a_resized_copy_with_its_original(octreview, synthetic, tmp_path, read_csv):
    folder = shutil.copytree(synthetic, tmp_path / "scans")
    originals = sorted(folder.glob("*/*-1-synthetic.png"))[::2]
    for number, path in enumerate(originals):
        Image.open(path).reduce(2).save(path.with_name(f"{path.parent.name}-{9000 + number}-1.jpg"))
    octreview("split", folder, "--out", tmp_path / "s.csv")
    subsets = {row["patient"]: row["subset"] for row in read_csv(tmp_path / "s.csv")}
    for number, path in enumerate(originals):
        assert subsets[str(9000 + number)] == subsets[path.name.split("-")[1]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scan nowhere --out x.csv", "does not exist"),
        ("scan empty --out x.csv", "holds no B-scans"),
        ("scan scans", "--out"),
        ("scan scans --out scans/CNV/CNV-1000-1-synthetic.png", "not the name of a .csv"),
        ("scan scans --out x.csv --project scans/CNV/CNV-1000-1-synthetic.png", "not a database"),
        ("predict scans --out x.csv --model empty", "is not a model"),
        ("predict scans --out x.csv --device tpu", "no device 'tpu'"),
        ("split scans --out x.csv", "CNV has only 1 of the 3 patients"),
        ("train scans --out run --recipe best", "no recipe best"),
        ("train scans --out run --set schedule.cylces=2", "schedule.cylces"),
        ("train scans --out scans", "already in use"),
        ("train scans/DME --out run", "two classes"),
        ("train scans --out run --reference nobody", "no grades by 'nobody'"),
        ("evaluate nothing.csv", os.strerror(errno.ENOENT).lower()),
        ("predcit scans --out x.csv", "Did you mean `predict`"),
        ("split scans/CNV/CNV-1000-1-synthetic.png --out x.csv", "nor a .txt file"),
        ("nowhere", "does not exist"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(octreview, scans, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    assert cause in octreview(*arguments.split(), fails=True)
    assert not (tmp_path / "x.csv").exists() and not (tmp_path / "run").exists()


def test_help_cuts_nothing_short_in_a_narrow_terminal(octreview, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "--corrected-labels l.csv" in octreview("report", "--help")
    assert "and check that each can be read." in " ".join(octreview("--help").split())


def test_the_readme_names_the_packages_that_the_app_asks_for():
    assert f"sudo apt install {DEBIAN_PACKAGES}\n" in (Path(__file__).parents[2] / "README.md").read_text("utf-8")


def python(code, **environment):
    env = {name: value for name, value in (os.environ | environment).items() if value}
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env, timeout=200)


def test_predicting_needs_no_qt_or_timm_and_cached_results_need_no_torch(scans, tmp_path):
    command = (
        f"from octreview.cli import main; exit(main(['predict', {str(scans)!r}, '--out', {str(tmp_path / 'p.csv')!r}]))"
    )
    results = []
    for blocked in (["PySide6", "timm"], ["torch"]):
        done = python(f"import sys; sys.modules.update(dict.fromkeys({blocked})); {command}")
        assert done.returncode == 0, done.stderr
        results.append((tmp_path / "p.csv").read_text("utf-8"))
    assert results[0] == results[1]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(
    ("setup", "platform", "cause"),
    [
        ("", "", "There is no display"),
        ("", "no-such-platform", "Qt"),
        (
            "import sys, octreview.gui.shell.startup as s; sys.modules['PySide6.QtWidgets'] = None;"
            "s.missing_libraries = lambda: ['libEGL.so.1'];",
            "offscreen",
            "missing: libEGL.so.1. On Debian or Ubuntu: sudo apt install libegl1",
        ),
    ],
)
def test_the_window_says_what_it_lacks(setup, platform, cause):
    code = f"{setup}from octreview.cli import main; exit(main([]))"
    done = python(code, DISPLAY="", WAYLAND_DISPLAY="", QT_QPA_PLATFORM=platform)
    assert done.returncode == 1
    assert cause in done.stderr and done.stderr.count("\n") == 1
