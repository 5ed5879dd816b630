"""An open folder keeps each series' verdict up to date, and gives the same as the command."""

import pytest
from drawn_eye import picture_of, read_outlines_off_pictures, save_stand_in, write_export, write_lone_scan
from phantoms import Phantom, raster
from PIL import Image

from octreview.inference.outliner import Outliner
from octreview.inference.predictor import Predictor
from octreview.models.pretrained import WeightsNeeded
from octreview.reports.eye.triage import triage_entries
from octreview.review.entry import Entry
from octreview.support.parallel import no_progress

NORMAL = [0, 0, 0, 1]


@pytest.fixture
def outliner(tmp_path, cache, monkeypatch):
    read_outlines_off_pictures(monkeypatch)
    return Outliner(save_stand_in(tmp_path / "segmenter"), cache)


@pytest.fixture
def eyes(tmp_path):
    write_export(tmp_path / "eyes" / "wet")
    Image.fromarray(picture_of(Phantom().outline(raster(3)[1]))).save(tmp_path / "eyes" / "dry.png")
    return tmp_path / "eyes"


@pytest.fixture
def outlined(until):
    def wait(desk):
        entries = desk.session.entries
        until(lambda: desk.settle() and all(e.verdict and "the outlines" not in e.verdict.reason for e in entries))
        return {entry.scan.path: entry for entry in entries}

    return wait


def test_fluid_that_only_the_segmenter_finds_leads_the_list_as_it_does_the_table(
    sit, eyes, starter, outliner, outlined
):
    desk = sit(eyes, model=starter, outliner=outliner)
    session = desk.session
    dry = outlined(desk)["dry.png"]
    assert dry.verdict.name == "" and dry.verdict.reason == "Waiting for MoE"
    for index in range(len(session.entries)):
        desk.answer(index, NORMAL)
    desk.choose("Urgent first, one a volume")
    assert [(entry.scan.path, entry.verdict.name) for entry in desk.listed] == [
        ("wet/6.png", "OTHER"),
        ("dry.png", "NORMAL"),
    ]
    answered = [Entry(entry.scan).with_answers(entry.predictions) for entry in session.entries]
    triage = triage_entries(answered, session.folder, [Predictor(starter, session.cache)], outliner, no_progress)
    assert {verdict for _, verdict in triage.verdicts} == {entry.verdict for entry in session.entries}


def test_the_verdict_follows_a_moved_grid_in_the_list_and_in_the_table(
    sit, eyes, outliner, outlined, until, tmp_path, octreview, read_csv
):
    desk = sit(eyes, outliner=outliner).go_to("wet/6.png")
    wet, numbers = outlined(desk)["wet/6.png"], desk.state.series.numbers
    until(lambda: desk.settle().state.series.settled)
    assert "thickened" not in wet.verdict.reason
    desk.state.grid.drag((3.2, 4.5))  # onto the fluid
    desk.do(desk.state.grid.drop)
    thickened = f"centre thickened to {numbers.grid.zones['cst'].value:.0f} µm"
    until(lambda: desk.settle() and thickened in wet.verdict.reason)
    assert wet.verdict.reason.endswith("grid moved by a reader")

    out = tmp_path / "out.csv"
    octreview("triage", eyes / "wet", "--model", "none", "--segmenter", tmp_path / "segmenter", "--out", out)
    assert thickened in read_csv(out)[0]["reason"]
    desk.do(desk.state.grid.reset)
    until(lambda: desk.settle() and "thickened" not in wet.verdict.reason)


def test_a_replaced_file_loses_its_verdict(sit, eyes, starter, outliner, outlined):
    desk = sit(eyes, model=starter, outliner=outliner)
    dry = outlined(desk)["dry.png"]
    index = desk.session.entries.index(dry)
    desk.answer(index, NORMAL)
    assert dry.verdict.name == "NORMAL"
    write_lone_scan(eyes / "dry.png")
    desk.session.note_reading(index, desk.session.read(dry.scan))
    outlined(desk)
    assert dry.verdict.reason.startswith("Subretinal fluid")


def test_no_verdict_waits_for_weights_that_are_not_downloaded(sit, eyes, starter, outliner, outlined):
    desk = sit(eyes, model=starter, outliner=outliner)
    dry = outlined(desk)["dry.png"]
    job = desk.session.jobs[starter.id]
    job.failure = WeightsNeeded("densenet")
    assert outlined(desk)["dry.png"].verdict.name == "NORMAL"
    job.resume()
    assert desk.settle() and dry.verdict.name == ""


def test_a_blinded_reader_gets_no_verdict(sit, eyes, starter, outliner):
    (eyes / "damaged.png").touch()
    desk = sit(eyes, model=starter, outliner=outliner, blind=True).go_to("damaged.png")
    assert desk.session.unreadable and not any(entry.verdict for entry in desk.session.entries)
