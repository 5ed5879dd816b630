"""`octreview triage` writes a row for each series, with stand-ins for the networks."""

import pytest
from drawn_eye import call_everything_normal, picture_of, read_outlines_off_pictures, save_stand_in, write_export
from phantoms import Phantom, raster
from PIL import Image

from octreview.inference.predictor import Predictor
from octreview.models.pretrained import WeightsNeeded
from octreview.scans.folder import ScanFolder


@pytest.fixture
def triage(octreview, tmp_path, read_csv, monkeypatch):
    read_outlines_off_pictures(monkeypatch)
    monkeypatch.setattr(Predictor, "predict", call_everything_normal)
    folder = tmp_path / "in"
    write_export(folder / "wet")
    Image.fromarray(picture_of(Phantom().outline(raster(3)[1]))).save(folder / "a.png")
    (folder / "damaged.jpg").touch()
    segmenter = save_stand_in(tmp_path / "segmenter").folder

    def run(*options, fails=False):
        out = tmp_path / "t.csv"
        said = octreview("triage", folder, "--out", out, "--segmenter", segmenter, *options, fails=fails)
        return said if fails else [list(row.values()) for row in read_csv(out)]

    return run


def test_each_series_has_a_row_and_the_most_urgent_is_first(triage, tmp_path):
    wet, damaged, normal = triage()
    assert (
        (tmp_path / "t.csv").read_text("utf-8-sig").startswith("volume,patient,eye,date,slices,verdict,urgency,reason")
    )
    assert wet[2:] == ["OD", "", "13", "OTHER", "1", "Subretinal fluid on slices 6–8; both models say NORMAL"]
    assert damaged == ["damaged.jpg", "", "", "", "1", "", "4", "Cannot be read: the file is empty"]
    assert normal[4:] == ["1", "NORMAL", "5", "No fluid or drusen outlined; both models say NORMAL"]


def test_a_cascade_without_its_weights_is_left_out_and_nothing_is_downloaded(triage, monkeypatch):
    def predict(predictor, folder, scans):
        if predictor.model.card.borrowed_digest:
            raise WeightsNeeded("densenet")
        return call_everything_normal(predictor, folder, scans)

    said = []
    monkeypatch.setattr(Predictor, "predict", predict)
    monkeypatch.delattr(Predictor, "fetched")
    monkeypatch.setattr("octreview.cli.triage.say", said.append)
    assert triage()[-1][5:] == ["NORMAL", "5", "No fluid or drusen outlined; MoE says NORMAL"]
    assert said[0].startswith("Cascade is left out: its ImageNet weights have not been downloaded.")


def test_either_kind_of_model_can_be_left_out_but_not_both(triage):
    assert [row[5] for row in triage("--model", "none")] == ["OTHER", "NORMAL", ""]
    assert triage("--segmenter", "none", "--model", "moe", "--model", "MoE")[-1][-1] == "MoE says NORMAL"
    assert "needs a classifier or a segmenter" in triage("--model", "none", "--segmenter", "none", fails=True)


def test_what_is_cached_is_not_decoded_again(triage, monkeypatch):
    rows = triage("--model", "none")
    decoded = []
    read_all = ScanFolder.read_all

    def counting(folder, scans):
        decoded.extend(scan.path for scan in scans)
        return read_all(folder, scans)

    monkeypatch.setattr(ScanFolder, "read_all", counting)
    assert triage("--model", "none") == rows and decoded == ["damaged.jpg"]
