"""What is no upright B-scan gets no class, wherever an answer is given."""

import json

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.inference.predictor import Predictor
from octreview.scans.folder import ScanFolder


@pytest.fixture
def mixed(scans):
    """Eight scans, and seven other pictures that are labelled NORMAL."""
    scan, random = synthetic_scan("NORMAL", 5), np.random.default_rng(1)
    noise, blank = random.integers(256, size=(300, 400), dtype=np.uint8), np.zeros((300, 400), np.uint8)
    for number, pixels in enumerate((*load_sample_images().images, scan[::-1], scan.T, noise, blank, blank + 255)):
        Image.fromarray(pixels).save(scans / "NORMAL" / f"NORMAL-77-{number}.png")
    return scans


def test_predict_gives_no_class_and_evaluate_counts_them(mixed, octreview, read_csv, tmp_path):
    octreview("predict", mixed, "--out", tmp_path / "p.csv")
    for row in read_csv(tmp_path / "p.csv"):
        assert (row["status"] == "unfamiliar") == (row["prediction"] == "") == (row["patient"] == "77"), row["path"]
        assert 0 <= float(row["p_NORMAL"]) <= 1
    figures = json.loads(octreview("evaluate", tmp_path / "p.csv", "--json"))
    assert (figures["scans"], figures["no_call"], figures["coverage"]) == (8, 7, 8 / 15)


def test_reports_count_them_and_never_call_them_normal(mixed, octreview, tmp_path):
    octreview("report", mixed, "--model", "moe", "--model", "moe", "--out", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "7 unfamiliar, so given no class" in page and "NORMAL means none of CNV, DME or drusen seen" in page
    octreview(
        "report",
        mixed,
        "--model",
        "moe",
        "--model",
        "moe",
        "--segmenter",
        "none",
        "--patient",
        "77",
        "--out",
        tmp_path / "p.html",
    )
    assert "Verdict: none. Unfamiliar" in (tmp_path / "p.html").read_text("utf-8")


def test_a_model_of_other_pictures_learns_that_they_are_familiar(synthetic, train_small, cache, tmp_path):
    for path in synthetic.glob("*/*.png"):
        (turned := tmp_path / "turned" / path.relative_to(synthetic)).parent.mkdir(parents=True, exist_ok=True)
        Image.open(path).rotate(180).save(turned, compress_level=1)
    model = train_small("cascade-paper", "network.resizer=plain", path=tmp_path / "turned")[0].model
    folder = ScanFolder(tmp_path / "turned")
    assert (
        np.mean([bool(each.prediction.call) for each in Predictor(model, cache).predict_all(folder, folder.scans())])
        > 0.85
    )
