"""A finished run compares itself with the starter on its own test patients."""

import shutil

import pytest

from octreview.jobs.starter_comparison import in_words

FIGURES = {"a": 0.9, "b": 0.8, "difference": 0.1}


def test_both_are_scored_on_the_test_scans_by_the_classes_that_they_share(
    synthetic, tmp_path, train_small, events, octreview, read_csv
):
    data = shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns("DME", "DRUSEN", "CNV"))
    (data / "AMD").mkdir()
    for path in synthetic.glob("DRUSEN/*"):
        shutil.copy(path, data / "AMD" / path.name.replace("DRUSEN", "AMD"))
    _, run = train_small("cascade-paper", path=data)
    (comparison,) = events(run, "starter")
    tested = read_csv(run / "test_predictions.csv")
    octreview("predict", data, "--out", tmp_path / "p.csv")
    starters = {row["path"]: row["prediction"] for row in read_csv(tmp_path / "p.csv")}
    right_calls = {"AMD": ("CNV", "DRUSEN"), "NORMAL": ("NORMAL",)}
    accuracy = comparison["figures"]["accuracy"]
    assert comparison["scans"] == len(tested)
    assert accuracy["a"] == sum(row["prediction"] == row["label"] for row in tested) / len(tested)
    assert accuracy["b"] == sum(starters[row["path"]] in right_calls[row["label"]] for row in tested) / len(tested)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "90.0% to its 80.0%, which shows neither to be better"),
        ({"figures": {"balanced_accuracy": FIGURES | {"interval": [0.02, 0.2]}}}, "this model is better here"),
        ({"patients_may_overlap": True}, "which favours it"),
        ({"seen": 3}, "3 scans of patients that the starter learned from"),
        ({"problem": "Too few."}, "cannot be compared"),
    ],
)
def test_the_words_claim_no_more_than_the_interval_shows(changes, words):
    figures = {"balanced_accuracy": FIGURES | {"interval": [-0.02, 0.2]}}
    comparison = {"starter": "MoE", "scans": 40, "patients_may_overlap": False, "figures": figures}
    assert words in in_words(comparison | changes)
