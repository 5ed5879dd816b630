"""A run or study never goes on unnoticed with labels that have changed, and never mixes old labels with new ones."""

import json
import shlex
import shutil
from dataclasses import replace

import pytest

from octreview.errors import UserError
from octreview.jobs.watcher import Watcher
from octreview.jobs.worker import attempt
from octreview.reports.studies.tables import write_study
from octreview.review.project.file import Project
from octreview.review.project.grade_book import NO_RECORDS, GradeBook
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import no_progress
from octreview.training.runs.labels import LabelsChanged, label_changes
from octreview.training.runs.request import Request
from octreview.training.runs.run_folder import RunFolder, State
from octreview.training.runs.study import StudyFolder

FIRST = "CNV/CNV-1000-1-synthetic.png"


@pytest.fixture
def data(synthetic, tmp_path):
    return shutil.copytree(synthetic, tmp_path / "data")


@pytest.fixture
def table(data, tmp_path):
    """A table of labels outside the folder, and a function that edits it."""
    path = tmp_path / "table.csv"
    lines = [f"{scan.path},{scan.label},{scan.patient}\n" for scan in ScanFolder(data).scans()]
    path.write_text("file,label,patient\n" + "".join(lines))
    return str(path), lambda old, new: path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def study(data, table, tmp_path, backbone, cache):
    small = (f"network.backbone={backbone()}", "network.input_size=64", "network.resizer=plain", "heads.epochs=1")
    request = Request(
        data, tmp_path / "study", ("cascade-paper",), "", (1, 2), small, device="cpu", as_study=True, table=table[0]
    )
    request.set_up(cache, no_progress)
    return request


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "lock"}


def test_a_study_stops_at_a_changed_label_and_loses_nothing(study, table, octreview):
    first, second = study.runs()
    attempt(first, "cpu")
    table[1](f"{FIRST},CNV", f"{FIRST},DME")
    before = contents(study.out)
    for command in (shlex.split(study.command())[1:], ["resume", study.out]):
        complaint = octreview(*command, fails=True)
        assert f"{FIRST} was CNV, and is now DME" in complaint and "--earlier-labels" in complaint
    with pytest.raises(LabelsChanged):
        Watcher().resume(study.out)
    assert contents(study.out) == before

    attempt(second, "cpu")
    notice = "has changed for 1 of the scans"
    printed = octreview("resume", study.out, "--earlier-labels")
    for text in (printed, (study.out / "results.md").read_text("utf-8")):
        assert text.count(notice) == 3 and FIRST not in text
    table[1](f"{FIRST},DME", f"{FIRST},CNV")
    assert notice not in octreview("resume", study.out)


def test_a_run_that_is_made_later_gets_the_studys_scans_and_none_labelled_since(study, data, cache):
    first, second = study.runs()
    shutil.rmtree(second.path)
    shutil.copy(data / FIRST, data / "CNV" / "CNV-7-1.png")
    study.set_up(cache, no_progress)
    assert (second.path / "scans.json").read_bytes() == (first.path / "scans.json").read_bytes()
    assert label_changes([first, second]).notice.endswith("are left out: 1.")


def test_runs_with_mixed_labels_get_no_tables(study):
    path = list(study.runs())[1].path / "scans.json"
    fields = json.loads(path.read_text("utf-8"))
    fields["scans"][0][3] = "DME"
    path.write_text(json.dumps(fields))
    with pytest.raises(UserError, match="different scans or labels"):
        write_study(StudyFolder(study.out))


@pytest.mark.parametrize(("patient", "changed"), [("01000", 0), ("1001", 1)])
def test_another_patient_is_a_change_but_another_spelling_is_not(study, table, patient, changed):
    table[1](f"{FIRST},CNV,1000", f"{FIRST},CNV,{patient}")
    assert label_changes(list(study.runs())).changed == changed


def test_a_scan_that_moved_to_another_class_stops_a_run(data, tmp_path, set_up, tiny, octreview):
    run = set_up(data, tmp_path / "run", "default", *tiny)
    run.set_state(State(phase="cancelled"))
    (data / FIRST).rename(data / "DME" / "DME-1000-1.png")
    assert f"{FIRST} was CNV, and is now gone" in octreview("resume", run.path, fails=True)
    assert run.state().phase == "cancelled"


def test_a_changed_grade_is_found_in_the_runs_own_project(data, tmp_path, tiny, cache, octreview, events):
    project, folder = Project(tmp_path / "mine.octreview"), ScanFolder(data)
    book = GradeBook(project, folder, cache)
    readings = folder.check(folder.scans(), cache)
    blanks = [book.new_record(reading.scan, reading.digest, NO_RECORDS, "Ann") for reading in readings]
    project.add(*(replace(blank, value=reading.scan.label) for blank, reading in zip(blanks, readings, strict=True)))
    settings = (*tiny, "schedule.cycles=1")
    Request(data, tmp_path / "run", settings=settings, reference="Ann", project=project.path).set_up(cache, no_progress)
    run = RunFolder(tmp_path / "run")
    assert not label_changes([run]).notice
    project.add(replace(blanks[0], value="NORMAL"))
    assert "is now NORMAL" in octreview("resume", run.path, fails=True)
    attempt(run, "cpu")  # as the queue does after a restart
    assert "has changed for 1 of the scans" in events(run.path, "labels")[0]["notice"]
