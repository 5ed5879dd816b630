"""A reader corrects a volume's outlines, without a window."""

import multiprocessing
import os
import random
import time
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from desk import Desk
from drawn_eye import read_outlines_off_pictures, save_stand_in, write_export, write_lone_scan

from octreview.cache import Cache
from octreview.domain.outline import ILM, LESION_CLASSES, Lesion, Source
from octreview.inference.outliner import Outliner
from octreview.review.drawing.corrected import authors_in_words
from octreview.review.drawing.lines import redrawn
from octreview.review.drawing.store import LINES, MASK, Drawings, provenance_of, read_parts
from octreview.review.project.file import Project
from octreview.review.project.record import SIGN_OFF
from octreview.review.readers.roles import Role
from octreview.review.state.outline_comparison import OutlineComparison
from octreview.review.state.outline_editor import OutlineEditor
from octreview.review.state.recorder import Edit
from octreview.review.state.signer import Signer

IRF = LESION_CLASSES[0]
CYST = np.s_[135:145, 110:130]


@pytest.fixture
def eye(tmp_path):
    return write_export(tmp_path / "eye", in_doubt=[2])


@pytest.fixture
def reader(sit, eye, tmp_path, cache, monkeypatch, until):
    read_outlines_off_pictures(monkeypatch)
    segmenter = save_stand_in(tmp_path / "segmenter")

    def seated(name="a", **role):
        desk = sit(eye, name, outliner=Outliner(segmenter, cache), **role).go_to("6.png")
        until(lambda: desk.settle().state.series.settled)
        return desk, OutlineEditor(desk.state, desk.runners.reading)

    return seated


def paint(editor, where=CYST):
    mask = editor.mask.covering(IRF)
    labels = mask.labels.copy()
    labels[where] = mask.label_of(IRF.name)
    editor.save(replace(mask, labels=labels), "painted")


def raise_ilm(editor, rows=10):
    points = [(x + 0.5, y - rows) for x, y in enumerate(editor.lines.heights[ILM])]
    editor.save(redrawn(editor.lines, ILM, points, 1), "ILM dragged")


def test_a_proposal_is_nobodys_until_it_is_edited_and_then_says_how_it_began(reader):
    desk, editor = reader()
    assert editor.mask.region("subretinal fluid").any() and not Project().path.exists()
    desk.do(paint, editor)
    (record,) = Project().history()
    assert provenance_of(record) == ("a", Source.MODEL, "Stand-in", "", "painted")
    assert editor.mask.region("subretinal fluid").any() and not editor.lines.provenance.reader
    desk.do(editor.accept)
    assert editor.lines.provenance == ("a", Source.MODEL, "Stand-in", "", "accepted")
    desk.do(editor.discard)
    assert not any(part.provenance.reader for part in editor.shown.parts)


def test_the_numbers_follow_each_correction_and_its_undo(reader):
    desk, editor = reader()
    numbers = desk.state.series.numbers

    def figures():
        retina = numbers.measurement.retina
        centre = retina.thickness_map.at((4.5, 4.5))
        return centre.value, retina.lesions[Lesion.IRF].volume_nl, numbers.measurement.corrections_in_words

    thickness, _, _ = before = figures()
    desk.do(raise_ilm, editor).do(paint, editor)
    cyst_nl = 200 * 0.025 * 0.005 * 0.5 * 1000
    assert figures() == (pytest.approx(thickness + 50, abs=3), pytest.approx(cyst_nl), "Corrected by a on slice 7")
    desk.do(desk.state.grader.undo).do(desk.state.grader.undo)
    assert figures() == before


def test_the_commands_count_corrections_as_the_window_does(reader, eye, tmp_path, octreview, read_csv):
    desk, editor = reader()
    desk.do(paint, editor)
    segmenter, out = tmp_path / "segmenter", tmp_path / "out.csv"
    for whose, slices in (("", "1"), ("none", "0")):
        octreview("measure", eye, "--model", segmenter, "--reader", whose, "--out", out)
        assert read_csv(out)[0]["irf_slices"] == slices
    octreview("triage", eye, "--model", "none", "--segmenter", segmenter, "--out", out)
    assert "outlines corrected by a" in read_csv(out)[0]["reason"]


def test_a_verdict_is_not_offered_for_signing_until_it_has_followed_a_correction(reader, until):
    desk, editor = reader()
    entry, job = desk.session.entries[6], desk.session.outlining.job
    until(lambda: desk.settle() and entry.verdict and not entry.is_provisional)
    job.pause()
    desk.do(paint, editor)
    assert "have not finished" in Signer(desk.state).offer().remark
    until(lambda: desk.settle() and entry.is_provisional)
    job.resume()
    until(lambda: desk.settle() and not entry.is_provisional)
    assert "corrected by a" in entry.verdict.reason and "have not finished" not in Signer(desk.state).offer().remark


def test_what_another_reader_draws_later_does_not_change_a_signed_visit(reader):
    signer, _ = reader("a")
    signer.do(signer.state.grader.store, [Edit(6, SIGN_OFF, "{}")])
    other, editor = reader("b")
    other.do(paint, editor)
    for name, corrected_by in (("a", ()), ("c", ("b",))):
        desk, _ = reader(name)
        assert desk.state.series.numbers.measurement.corrected_by == corrected_by
        assert bool(Drawings.of_entries(Project(), desk.session.entries, name)) == bool(corrected_by)


def test_a_mask_is_copied_on_and_a_gap_is_interpolated_in_one_step(reader):
    desk, editor = reader()
    desk.go_to("8.png").do(paint, editor).do(editor.copy_to_next, MASK)
    assert desk.state.series.number == 9 and editor.mask.labels.sum() == 200
    desk.go_to("12.png").do(paint, editor, np.s_[135:145, 110:130]).do(editor.interpolate, MASK)
    assert desk.said[-1] == "Interpolated the mask on slices 11–12."
    assert desk.state.series.numbers.measurement.retina.lesions[Lesion.IRF].slices == (8, 9, 10, 11, 12)
    desk.do(desk.state.grader.undo)
    assert desk.state.series.numbers.measurement.retina.lesions[Lesion.IRF].slices == (8, 9, 12)
    desk.do(editor.interpolate, LINES)
    assert desk.said[-1] == "Draw or accept the lines on two slices, with others between them."


def test_a_blinded_reader_gets_no_outline_that_a_model_or_another_reader_had_a_hand_in(reader):
    desk, editor = reader()
    desk.do(paint, editor).do(raise_ilm, editor)
    for name in "ab":
        desk, editor = reader(name, blind=True)
        assert editor.shown.parts == [] and not OutlineComparison(desk.state, desk.runners.other).start()
        assert "Outlines most in doubt" not in [worklist.name for worklist in desk.state.choice.worklists]
    desk.do(paint, editor)
    record = Project().history()[-1]
    assert provenance_of(record) == ("b", Source.NONE, "", "", "painted") and editor.mask.labels.sum() == 200


def test_what_the_model_adds_to_a_blind_outline_is_not_put_down_to_the_reader(reader):
    desk, editor = reader("b", blind=True)
    desk.do(paint, editor)
    assert authors_in_words(editor.shown) == "By b"
    desk, editor = reader("c")
    assert authors_in_words(editor.shown) == "Mask: by b and the model; lines: model's proposal"
    desk.do(paint, editor, np.s_[135:145, 100:110])
    assert authors_in_words(editor.shown) == "Mask: by c; lines: model's proposal"


@pytest.mark.parametrize("formats", [(), ("--masks", "nifti")])
def test_a_blind_outline_is_still_the_readers_own_on_another_computer(reader, eye, tmp_path, octreview, formats):
    desk, editor = reader("b", blind=True)
    desk.do(paint, editor).do(editor.save, redrawn(editor.lines, ILM, [(10.3, 90.123), (200.7, 101.456)], 1), "drawn")
    octreview("outlines", eye, "--out", tmp_path / "out", *formats)
    octreview("outlines", eye, "--project", tmp_path / "there", "--import", tmp_path / "out")
    desk, editor = reader("b", blind=True, project=tmp_path / "there")
    assert editor.mask.labels.sum() == 200 and editor.shown.lines


def test_a_blind_export_does_not_pass_off_the_proposal_that_it_is_merged_with(reader, eye, tmp_path, octreview):
    desk, editor = reader("b", blind=True, project=tmp_path / "there")
    desk.do(paint, editor)
    octreview("outlines", eye, "--project", tmp_path / "there", "--out", tmp_path / "out")
    desk, editor = reader("b")
    desk.do(paint, editor, np.s_[135:145, 100:110])
    octreview("outlines", eye, "--import", tmp_path / "out", "--replace")
    provenance = provenance_of(Project().history()[-1])
    assert (provenance.action, provenance.began_as) == ("imported", Source.MODEL)


def test_an_outline_that_was_taken_over_is_no_independent_agreement(reader, eye, tmp_path, octreview, read_csv):
    desk, editor = reader("b", blind=True)
    desk.do(paint, editor)
    theirs = editor.shown
    desk, editor = reader("c")
    desk.do(editor.start_from, theirs)
    octreview("outlines", eye, "--agreement", tmp_path / "a.csv")
    assert [(row["value"], row["scans_with_shared_start"]) for row in read_csv(tmp_path / "a.csv")] == [("1.0", "1")]


def test_each_figure_of_agreement_counts_only_the_scans_behind_it(reader, eye, tmp_path, octreview, read_csv, until):
    for name in "ab":
        desk, editor = reader(name)
        desk.do(paint, editor).do(raise_ilm, editor).go_to("7.png")
        until(lambda desk=desk: desk.settle().state.series.settled)
        desk.do(paint, editor)
    octreview("outlines", eye, "--agreement", tmp_path / "a.csv")
    counts = {(row["figure"], row["scans"]) for row in read_csv(tmp_path / "a.csv")}
    assert counts == {("dice", "2"), ("mean_distance_um", "1")}


def test_two_readers_masks_merge_through_a_grades_file_and_are_compared(reader, eye, tmp_path, octreview, read_csv):
    elsewhere = tmp_path / "b.octreview"
    desk, editor = reader("b", project=elsewhere)
    desk.do(paint, editor, np.s_[135:145, 110:120]).do(raise_ilm, editor, 2)
    octreview("grades", eye, "--project", elsewhere, "--out", tmp_path / "b.csv")
    desk, editor = reader()
    desk.do(paint, editor).do(editor.accept)
    octreview("grades", eye, "--import", tmp_path / "b.csv")

    desk, editor = reader()
    comparison = OutlineComparison(desk.state, desk.runners.other)
    desk.do(comparison.start)
    expected = "Dice: intraretinal fluid 0.67, subretinal fluid 1.00; lines apart: ILM 10.0, RPE 0.0, BM 0.0 µm"
    assert comparison.of_scan.in_words() == comparison.of_series.in_words() == expected
    octreview("outlines", eye, "--agreement", tmp_path / "a.csv")
    row = read_csv(tmp_path / "a.csv")[0]
    assert (row["of"], row["value"], row["scans"], row["scans_with_shared_start"]) == (IRF.name, "0.6667", "1", "1")
    desk.do(editor.start_from, comparison.second)
    assert editor.mask.provenance == ("a", Source.READER, "Stand-in", "b", "taken over")


def test_the_worklist_leads_to_unsure_lines_and_drops_what_a_reader_has_vouched_for(reader, until, monkeypatch):
    monkeypatch.setattr("octreview.review.open_folder.outlining.QUIET_S", 0)
    desk, editor = reader()
    desk.choose("Outlines most in doubt")
    until(lambda: len(desk.settle().listed) == 13)
    desk.choose("All scans")
    desk.choose("Outlines most in doubt")
    first = desk.listed[0].scan
    assert first.path == "2.png"
    desk.go_to("2.png").do(editor.accept)
    until(lambda: desk.settle().session.outlining.doubt_in(first) == 0)


def test_a_signed_visit_and_a_full_disk_refuse_a_stroke_and_do_not_show_it(reader, full_disk):
    desk, editor = reader()
    desk.do(raise_ilm, editor)
    with full_disk():
        desk.do(paint, editor)
    assert desk.failures and not editor.mask.region(IRF.name).any()
    desk.do(desk.state.grader.store, [Edit(desk.state.scans.current, SIGN_OFF, "{}")])
    assert not editor.may_edit() and "signed" in desk.said[-1]


def paint_until_killed(path, row, said_saved):
    desk = Desk(path, Role("a"), Cache())
    editor = OutlineEditor(desk.state, desk.runners.reading)
    for column in count():
        desk.do(paint, editor, (row, column % 240))
        assert desk.said.pop() == "Saved the mask."
        said_saved.send((row, column % 240))


@pytest.mark.skipif(os.name == "nt", reason="starts its writers by forking")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_stroke_said_to_be_saved_survives_a_kill(tmp_path):
    """benchmarks/strokes.py kills the window itself, 100 times."""
    path, saved, chance = write_lone_scan(tmp_path / "scans" / "a.png"), [], random.Random(0)
    for row in range(10):
        heard, said_saved = multiprocessing.Pipe(duplex=False)
        writer = multiprocessing.get_context("fork").Process(target=paint_until_killed, args=(path, row, said_saved))
        writer.start()
        said_saved.close()
        saved.append(heard.recv())
        time.sleep(chance.uniform(0, 0.01))
        writer.kill()
        writer.join()
        with suppress(EOFError):
            while True:
                saved.append(heard.recv())
    (mask,) = read_parts(Project(), Project().history()[-1:])
    assert mask.labels[tuple(np.transpose(saved))].all()
