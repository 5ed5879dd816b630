"""The reading workflows, without a window."""

import numpy as np
import pydicom
import pytest
from PIL import Image

from octreview.review.project.circumstances import selection_in_words
from octreview.review.project.file import Project
from octreview.review.project.record import NOTE
from octreview.review.readers import readers_work
from octreview.scans.folder import Reading, ScanFolder

FIRST, SECOND, LAST = (
    "CNV/CNV-1000-1-synthetic.png",
    "CNV/CNV-1000-2-synthetic.png",
    "NORMAL/NORMAL-4000-2-synthetic.png",
)


def test_the_next_scan_waits_for_the_disk_and_an_impatient_key_grades_nothing(sit, scans, monkeypatch):
    desk = sit(scans)
    desk.state.answering.choose("CNV")
    monkeypatch.setattr("octreview.review.state.grader.IMPATIENT_AFTER_S", -1)
    desk.state.answering.choose("CNV")
    assert (desk.state.on_screen.index, desk.grades[0]) == (0, "")
    desk.settle()
    assert desk.state.on_screen.index == 1 and desk.grades[:2] == ["CNV", ""] and len(Project().history()) == 1


def test_an_urgent_answer_that_comes_late_lands_just_below_the_reader(sit, scans, starter):
    desk = sit(scans, model=starter)
    for index in range(8):
        desk.answer(index, [0, 0, 0.9 - index / 100, 0.1])
    desk.choose("Urgent first")
    desk.grade("DRUSEN", "DRUSEN")
    desk.answer(7, [0.7, 0, 0.3, 0])
    desk.answer(6, [0.99, 0, 0.01, 0])
    assert (desk.state.scans.rows.indices, desk.state.on_screen.index) == ([0, 1, 2, 6, 7, 3, 4, 5], 2)


def test_the_random_sample_follows_its_seed_whoever_reads_it(sit, synthetic):
    samples = []
    for reader, blind, seed in (("a", False, 1), ("b", True, 1), ("c", False, 2)):
        desk = sit(synthetic, reader, blind=blind)
        desk.choose("Random sample")
        desk.do(desk.state.choice.set_sample, 10, seed)
        samples.append({entry.scan.path for entry in desk.listed})
    assert samples[0] == samples[1] != samples[2] and len(samples[0]) == 10


def test_each_volume_can_be_listed_by_its_most_urgent_slice(sit, tmp_path, slices, write_dicom, starter):
    for name in "ab":
        write_dicom(tmp_path / "p" / f"{name}.dcm", slices, PatientID=name)
    desk = sit(tmp_path / "p", model=starter)
    for index, probabilities in enumerate(np.eye(4)[[2, 2, 3, 3, 3, 3, 3, 3, 0, 0]]):
        desk.answer(index, probabilities)
    desk.choose("Urgent first, one a volume")
    assert [entry.title for entry in desk.listed] == ["b.dcm, slice 4", "a.dcm, slice 2"]
    for index in (2, 3, 4):
        desk.answer(index, [0, 0.95, 0.05, 0])
    assert [entry.title for entry in desk.listed] == ["b.dcm, slice 4", "a.dcm, slice 3"]


def test_undo_leaves_what_another_window_has_changed_since(sit, scans):
    first = sit(scans)
    first.grade("DME")
    sit(scans).grade("DRUSEN")
    assert first.do(first.state.catch_up).grades[0] == "DRUSEN"
    first.do(first.state.grader.undo)
    assert [record.value for record in Project().history()] == ["DME", "DRUSEN"]


def test_two_windows_that_spell_a_new_reader_differently_share_one_readers_work(sit, scans):
    one, other = sit(scans, "Ann"), sit(scans, "ann")
    one.grade("DME")
    assert other.do(other.state.catch_up).grades[0] == "DME"
    other.grade("CNV")
    assert one.do(one.state.catch_up).grades[0] == "CNV" and Project().readers() == ["Ann"]


def test_a_grade_once_given_in_the_open_is_never_blind(sit, scans):
    sit(scans).grade("DME")
    desk = sit(scans, blind=True)
    desk.choose("Graded")
    desk.grade("CNV")
    desk.choose("Not graded")
    desk.go_to(LAST).grade("CNV")
    assert [(record.blind, selection_in_words(record.selection)) for record in Project().history()] == [
        (False, "All scans"),
        (False, "Graded"),
        (True, "Not graded"),
    ]


def blind_paths(sit, folder, reader, project):
    desk = sit(folder, reader, project=project, blind=True)
    desk.grade(*["CNV"] * len(desk.grades))
    return {record.path for record in Project(project).history() if record.blind}


def test_a_scan_that_was_only_looked_at_in_the_open_is_not_graded_blind(sit, scans, tmp_path, slices, write_dicom):
    write_dicom(scans / "NORMAL" / "volume.dcm", slices)
    desk = sit(scans, "Ann").go_to(LAST).go_to("NORMAL/volume.dcm", 3)
    everything = {entry.scan.path for entry in desk.session.entries}
    moved = scans.rename(scans.with_name("moved"))
    assert blind_paths(sit, moved, "ANN", tmp_path / "a") == everything - {FIRST, LAST, "NORMAL/volume.dcm"}
    assert blind_paths(sit, moved, "Bo", tmp_path / "b") == everything


def test_what_an_unnamed_person_saw_counts_against_everyone_until_they_are_named(sit, scans, tmp_path):
    unnamed = sit(scans, "", confirmed=False)
    assert FIRST not in blind_paths(sit, scans, "Bo", tmp_path / "before")
    unnamed.do(unnamed.state.confirm_reader, "Ann")
    assert FIRST in blind_paths(sit, scans, "Bo", tmp_path / "after")
    assert FIRST not in blind_paths(sit, scans, "Ann", tmp_path / "own")


def test_a_draft_becomes_a_note_only_if_it_was_never_entered_or_deleted(sit, scans):
    desk = sit(scans)
    for path, drafts, entered in ((FIRST, "ab", "ab"), (SECOND, ["x", ""], None), (LAST, ["c", "cy", "cyst "], None)):
        shown = desk.go_to(path).state.on_screen.scan
        for text in drafts:
            desk.state.draft_note(*shown, text)
        if entered:
            desk.state.save_note(*shown, entered)
        desk.settle()
    notes = {entry.scan.path: entry.work.value("a", NOTE) for entry in sit(scans).session.entries if entry.work.latest}
    assert notes == {FIRST: "ab", LAST: "cyst"} and len(Project().history()) == 2


def test_work_returns_to_a_file_whose_header_is_rewritten_while_it_is_open(sit, tmp_path, slices, write_dicom):
    path = write_dicom(tmp_path / "p" / "a.dcm", slices)
    desk = sit(path.parent)
    desk.grade("DME")
    file = pydicom.dcmread(path)
    file.PatientName = "Anonymous"
    file.save_as(path)
    desk.go_to("a.dcm").do(desk.state.catch_up)
    assert desk.grades[0] == "DME"
    assert desk.do(desk.state.grader.undo).grades[0] == "" == sit(path.parent).grades[0]


def test_undo_never_brings_a_cleared_grade_back_onto_other_pixels(sit, scans):
    desk = sit(scans)
    desk.grade("DME")
    desk.go_to(FIRST).grade("")
    (scans / FIRST).write_bytes((scans / LAST).read_bytes())
    desk.go_to(SECOND).go_to(FIRST).do(desk.state.grader.undo)
    assert desk.grades[0] == "" and [record.value for record in Project().history()] == ["DME", ""]


def test_a_scan_stays_seen_once_it_is_anonymised_or_its_volume_is_moved(sit, tmp_path, slices, write_dicom):
    folder = tmp_path / "clinic"
    path = write_dicom(folder / "a.dcm", slices[2:3])
    for number in range(5):
        Image.fromarray(np.roll(slices[0], number, axis=1)).save(folder / f"slice_{number}.png")
    desk = sit(folder).go_to("slice_3.png")
    assert desk.session.entries[-1].scan.volume
    file = pydicom.dcmread(path)
    file.PatientName = "Anonymous"
    file.save_as(path)
    assert blind_paths(sit, folder.rename(tmp_path / "study"), "a", tmp_path / "own") == set()
    assert len(blind_paths(sit, tmp_path / "study", "b", tmp_path / "other")) == 6


def test_a_blinded_person_without_a_name_sees_none_of_the_last_readers_work(sit, scans):
    sit(scans, "Ann", blind=True).grade("DME")
    desk = sit(scans, "Ann", blind=True, confirmed=False)
    assert not any(entry.work.latest for entry in desk.session.entries)
    assert not desk.session.work.may_see(Project().history()[0])


@pytest.mark.parametrize("raises", [False, True])
def test_a_blinded_reader_is_told_of_a_bad_file_without_its_name(sit, scans, monkeypatch, raises):
    def read(folder, scan, framing=None):
        if raises:
            raise PermissionError(13, "Permission denied", scan.path)
        return Reading(scan, problem=f"damaged file: {scan.path}")

    monkeypatch.setattr(ScanFolder, "read", read)
    desk = sit(scans, blind=True)
    desk.state.scans.select({0, 1})
    desk.grade("CNV")
    messages = [desk.state.on_screen.reading.problem, desk.session.entries[0].problem, *desk.failures]
    assert messages[0] and "synthetic" not in "".join(messages)


def test_a_large_merge_reaches_an_open_window_in_parts(sit, scans, monkeypatch):
    monkeypatch.setattr(readers_work, "NEWS_AT_ONCE", 3)
    desk = sit(scans)
    sit(scans).grade(*["CNV"] * 8)
    desk.state.catch_up()
    while not any(desk.grades):
        desk.runners.saving.run_next()
    assert desk.grades.count("CNV") == 3 and desk.settle().grades == ["CNV"] * 8


def test_grading_goes_on_after_a_view_has_raised(sit, scans):
    desk, faults = sit(scans), [ValueError()]

    def draw():
        if faults:
            raise faults.pop()

    desk.state.grader.said.connect(lambda message: draw())
    with pytest.raises(ValueError):
        desk.grade("CNV")
    desk.settle().grade("DME")
    assert desk.grades[:2] == ["CNV", "DME"]
