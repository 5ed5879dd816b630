"""A command that is killed, or meets a full disk or a folder that goes, harms nothing and can be run again."""

import multiprocessing
import os
import shutil
import signal
import sqlite3
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import pytest
import timm
from clinic import write_visit
from drawn_eye import call_everything_normal, read_outlines_off_pictures, save_stand_in
from reading_centre import fluid_form

from octreview.cli import main
from octreview.inference.predictor import Predictor
from octreview.models import imported
from octreview.models.saved import SavedModel
from octreview.models.weights import load_gate, write_tensors
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.scans.folder import ScanFolder
from octreview.scans.outline_files import write_outline

EXPORTS = {
    "grades clinic --out out/g.csv --answers out/a.csv": ["g.csv", "a.csv"],
    "measure clinic --model segmenter-folder --out out/m.csv": ["m.csv"],
    "triage clinic --model none --segmenter segmenter-folder --out out/t.csv": ["t.csv"],
    "report clinic --patient p1 --model moe --segmenter segmenter-folder --out out/p.html": ["p.html"],
    "outlines clinic --out out/drawn": [],
}
IMPORTS = ("outlines clinic --import given --reader Bo", "grades clinic --import bo.csv")
forks = pytest.mark.skipif(os.name == "nt", reason="starts its writers by forking")
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


@pytest.fixture
def clinic(tmp_path, monkeypatch, octreview):
    """The working folder has one visit, which Ann has answered for and outlined."""
    read_outlines_off_pictures(monkeypatch)
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    monkeypatch.chdir(tmp_path)
    write_visit(Path("clinic"), "p1", "OD", "2026-01-05", fluid_um=100, name="v", slices=3)
    save_stand_in(Path("segmenter-folder"))
    Project().set_form(fluid_form())
    for reader in ("Ann", "Bo"):
        rows = f"path,reader,question,answer\nv/0.png,{reader},fluid,yes\nv/0.png,{reader},height,100\n"
        Path(f"{reader.lower()}.csv").write_text(rows)
    octreview("measure", "clinic", "--model", "segmenter-folder", "--out", "m.csv", "--outlines", "given")
    octreview("outlines", "clinic", "--import", "given", "--reader", "Ann")
    octreview("grades", "clinic", "--import", "ann.csv")
    return tmp_path / "clinic"


@pytest.fixture
def refused(capsys):
    """Run a command that must fail, and give the line of complaint that follows its notices."""

    def run(command):
        assert main(command.split()) == 1
        return capsys.readouterr().err.splitlines()[-1]

    return run


def shown_files():
    """Drafts are hidden, and are left out."""
    paths = (path for path in Path("out").rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if not any(part.startswith(".") for part in path.parts)}


def write_earlier_exports(command):
    Path("out").mkdir()
    for name in EXPORTS[command]:
        Path("out", name).write_text("earlier")
    return shown_files()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_in_the_first_file():
    os.fsync = lambda file: (os.ftruncate(file, 10), die())


def die_at_insert(number):
    """By then SQLite has changed the file, since it is given no memory for pages."""
    connect, inserts = sqlite3.connect, count()

    def doomed(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA cache_size = 1")
        database.set_trace_callback(lambda text: "INSERT INTO records" in text and next(inserts) == number and die())
        return database

    sqlite3.connect = doomed


def run_until_killed(command, doom):
    process = multiprocessing.get_context("fork").Process(target=lambda: (doom(), main(command.split())))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


@forks
@pytest.mark.parametrize("command", EXPORTS)
def test_an_export_that_is_killed_or_meets_a_full_disk_leaves_the_earlier_one(clinic, refused, full_disk, command):
    earlier = write_earlier_exports(command)
    run_until_killed(command, die_in_the_first_file)
    assert shown_files() == earlier
    with full_disk(100):
        assert "file too large" in refused(command)
    assert shown_files() == earlier
    assert main(command.split()) == 0
    assert shown_files() and b"earlier" not in shown_files().values()


@forks
@pytest.mark.parametrize("command", IMPORTS)
def test_an_import_that_is_killed_or_meets_a_full_disk_stores_nothing(clinic, refused, full_disk, command):
    before = Project().history()
    run_until_killed(command, lambda: die_at_insert(1))
    assert Project().history() == before
    with full_disk(100):
        assert "the project" in refused(command)
    assert Project().history() == before
    assert main(command.split()) == 0
    assert len(Project().history()) > len(before)


@pytest.mark.parametrize(("gone", "cause"), [("clinic", "scans is gone"), ("home/data", "moved or deleted")])
@pytest.mark.parametrize("command", EXPORTS)
def test_an_export_stops_when_the_scans_or_the_project_go(clinic, refused, monkeypatch, command, gone, cause):
    earlier, list_scans = write_earlier_exports(command), ScanFolder.scans

    def list_and_remove(*arguments, **options):
        scans = list_scans(*arguments, **options)
        shutil.rmtree(gone)
        return scans

    monkeypatch.setattr(ScanFolder, "scans", list_and_remove)
    assert cause in refused(command)
    assert shown_files() == earlier and not Path(gone).exists()


def test_grades_are_not_exported_without_their_pixels_digests(clinic, refused, monkeypatch):
    look_up = GradeBook.look_up
    monkeypatch.setattr(GradeBook, "look_up", lambda *given: (look_up(*given), shutil.rmtree(clinic))[0])
    assert "scans is gone" in refused("grades clinic --out g.csv") and not Path("g.csv").exists()


def test_outlines_whose_folder_goes_between_two_files_are_not_said_to_be_written(clinic, refused, monkeypatch):
    def write_and_remove(folder, outcome):
        write_outline(folder, outcome)
        if outcome.scan.path == "v/0.png":
            shutil.rmtree(folder)

    monkeypatch.setattr("octreview.reports.eye.measurements.WRITING_THREADS", 1)
    monkeypatch.setattr("octreview.reports.eye.measurements.write_outline", write_and_remove)
    assert "moved or deleted" in refused("measure clinic --model segmenter-folder --out n.csv --outlines new")


def test_a_model_that_meets_a_full_disk_leaves_its_folder_free(tmp_path, octreview, full_disk):
    write_tensors(weights := tmp_path / "w.safetensors", timm.create_model("test_resnet", num_classes=2).state_dict())
    command = ("import-model", weights, "--architecture", "test_resnet", "--classes", "A,B", "--out", tmp_path / "m")
    with ExitStack() as disk, pytest.MonkeyPatch.context() as patch:
        patch.setattr(imported, "load_gate", lambda file: (disk.enter_context(full_disk()), load_gate(file))[1])
        assert "gate.safetensors: file too large" in octreview(*command, fails=True)
    octreview(*command)
    assert SavedModel.open(tmp_path / "m").check_files()
