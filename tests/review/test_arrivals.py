"""Exports that arrive in an open folder, whole or bit by bit."""

import shutil

import numpy as np
import pytest
from drawn_eye import SLICES, write_export

from octreview.review.open_folder import arrivals, listing
from octreview.review.open_folder.last_position import LastPosition
from octreview.review.project.file import Project
from octreview.scans.folder import ScanFolder


@pytest.fixture
def export(tmp_path, write_dicom):
    random = np.random.default_rng(0)

    def export(name, patient):
        frames = random.integers(256, size=(3, 32, 32), dtype=np.uint8)
        return write_dicom(tmp_path / "clinic" / name, frames, PatientID=patient)

    return export


@pytest.fixture
def open_clinic(tmp_path, sit, export, monkeypatch, starter):
    monkeypatch.setattr(listing, "LOOK_EVERY_S", 0.01)
    monkeypatch.setattr(listing, "REST_PER_LOOK", 0)
    export("first.dcm", "A")
    return lambda **role: sit(tmp_path / "clinic", model=starter, position=LastPosition(), **role)


@pytest.fixture
def caught_up(until):
    """Wait until the list holds what opening the folder afresh would find, volume by volume."""

    def wait(desk):
        def listed():
            visits = {row.visit for row in desk.settle().state.scans.tree.rows}
            all_series = (series for visit in visits for series in visit.series)
            return {tuple(desk.session.entries[index].scan for index in series) for series in all_series}

        fresh = {}
        for scan in ScanFolder(desk.session.folder.path).scans():
            fresh.setdefault(scan.volume or scan.path, []).append(scan)
        until(lambda: listed() == set(map(tuple, fresh.values())) and desk.session.complete)

    return wait


def test_a_new_export_in_a_new_subfolder_appears_and_the_reading_goes_on(open_clinic, export, caught_up):
    desk = open_clinic()
    desk.state.scans.begin()
    shown = desk.state.on_screen.scan
    desk.do(desk.state.draft_note, *shown, "half a no")
    export("today/B/eye.dcm", "B")
    caught_up(desk)
    assert desk.state.on_screen.scan == shown and desk.state.scans.tree.eyes == 2 and not Project().history()


def test_a_half_written_file_waits_until_it_is_whole(open_clinic, export, caught_up, until):
    desk = open_clinic()
    path = export(".draft", "B")
    content = path.read_bytes()
    path.with_name("b.dcm").write_bytes(content[:-2000])
    export("c.dcm", "C")
    until(lambda: len(desk.settle().session.entries) > 3)
    assert {entry.scan.patient for entry in desk.session.entries} == {"A", "C"}
    with path.with_name("b.dcm").open("ab") as file:
        file.write(content[-2000:])
    caught_up(desk)
    assert len(desk.session.entries) == 9 and not desk.session.unreadable


def test_a_file_that_stays_damaged_is_listed_as_unreadable_and_heals(open_clinic, export, caught_up, monkeypatch):
    monkeypatch.setattr(arrivals, "PATIENCE_S", 0.05)
    desk = open_clinic()
    (desk.session.folder.root / "b.dcm").write_bytes(b"half")
    caught_up(desk)
    assert [bool(entry.scan.problem) for entry in desk.session.entries] == [False, False, False, True]
    export("b.dcm", "B")
    caught_up(desk)
    assert [entry.scan.problem for entry in desk.session.entries] == [""] * 6


def test_pictures_that_come_before_their_xml_become_its_volume(open_clinic, tmp_path, caught_up):
    source = write_export(tmp_path / "source")
    desk = open_clinic()
    shutil.copytree(source, tmp_path / "clinic" / "eye", ignore=shutil.ignore_patterns("*.xml", "[0-4].png"))
    caught_up(desk)
    shutil.copytree(source, tmp_path / "clinic" / "eye", dirs_exist_ok=True)
    caught_up(desk)
    assert len(desk.session.groups.series_around(3)) == SLICES


def test_a_renamed_file_is_listed_once_and_keeps_its_grade(open_clinic, export, caught_up):
    path = export("b.dcm", "B")
    desk = open_clinic().go_to("b.dcm")
    desk.state.scans.select({desk.state.scans.current})
    desk.grade("CNV")
    desk.go_to("first.dcm")
    path.rename(path.with_name("renamed.dcm"))
    caught_up(desk)
    assert desk.go_to("renamed.dcm").grades[desk.state.scans.current] == "CNV" and desk.state.scans.tree.eyes == 2


def test_what_arrives_for_a_blinded_reader_is_blinded(open_clinic, export, until):
    desk = open_clinic(blind=True)
    export("b.dcm", "B")
    until(lambda: len(desk.settle().session.entries) == 6)
    assert [(entry.title, entry.scan.patient, entry.scan.date) for entry in desk.session.entries] == [
        (f"Scan {number}", "", None) for number in range(1, 7)
    ]


def test_a_table_that_is_edited_names_the_pictures_that_came_before_it(open_clinic, scans, tmp_path, caught_up):
    desk = open_clinic()
    changes = []
    desk.state.scans_changed.connect(lambda: changes.append(len(desk.session.entries)))
    (tmp_path / "clinic" / "pictures").mkdir()
    shutil.copy(next(scans.rglob("*.*g")), tmp_path / "clinic" / "pictures" / "a.png")
    caught_up(desk)
    (tmp_path / "clinic" / "patients.csv").write_text("file,patient,eye\npictures/a.png,B,OD\n")
    caught_up(desk)
    assert (desk.session.entries[3].scan.patient, desk.session.entries[3].scan.eye) == ("B", "OD") and changes[0] == 4
