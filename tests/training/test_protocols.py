import json
import shutil

import numpy as np
import pytest
from scipy.stats import ttest_rel

from octreview.errors import UserError
from octreview.training.cascade import pipeline as cascade

TASKS = ("stage one", "stage two", "both stages", "all at once")


def fold_accuracies(rows):
    return [np.mean([row["prediction"] == row["label"] for row in rows if row["fold"] == fold]) for fold in "12345"]


def test_folds_keep_patients_apart_and_the_report_holds_their_figures(train_small, read_csv, monkeypatch):
    taught, fit = [], cascade.fit_autoencoder

    def spy(network, scans, context):
        taught.append({context.data.scans[index].patient for index in scans})
        fit(network, scans, context)

    monkeypatch.setattr(cascade, "fit_autoencoder", spy)
    finished, out = train_small("cascade-cv", "heads.compare=['bayes']", "name=<script>")
    assert set(finished.fold_predictions) == {(task, head) for task in TASKS for head in ("mlp", "bayes")}
    assert not finished.patients_may_overlap
    rows = {key: read_csv(path) for key, path in finished.fold_predictions.items()}
    assert [len({row["path"] for row in rows[task, "mlp"]}) for task in TASKS] == [40, 30, 40, 40]
    for fold, patients in zip("12345", taught, strict=True):
        tested = {row["patient"] for row in rows["both stages", "mlp"] if row["fold"] == fold}
        assert len(tested) == 4 and len(patients) == 16 and tested.isdisjoint(patients)

    results = {(row["task"], row["method"]): row for row in read_csv(out / "results.csv")}
    ours, theirs = (fold_accuracies(rows["all at once", head]) for head in ("bayes", "mlp"))
    figures = [float(results["all at once", "bayes"][name]) for name in ("accuracy", "accuracy_sd", "t_test_p")]
    assert figures == pytest.approx([np.mean(ours), np.std(ours, ddof=1), ttest_rel(ours, theirs).pvalue])
    page = (out / "results.html").read_text(encoding="utf-8")
    assert page.count("<polyline") == 2 * (1 + 3 + 4 + 4) and "<script>" not in page


def test_plain_features_are_extracted_once_for_all_folds_and_mixed_folds_say_so(train_small, events):
    finished, out = train_small("cascade-cv-mixed", "network.resizer=plain", "heads.compare=[]")
    assert sum(event["extracted"] for event in events(out, "features")) == 40
    assert finished.patients_may_overlap


def test_a_fine_tuned_network_pairs_with_stage_one(train_small, octreview):
    staged, _ = train_small("cascade-cv-plain", "heads.compare=[]")
    tuned, _ = train_small("binary-densenet121", "schedule.cycles=1", "schedule.min_updates=1", "precision=fp32")
    files = (staged.fold_predictions["stage one", "mlp"], tuned.fold_predictions["stage one", "binary-densenet121"])
    result = json.loads(octreview("compare", *files, "--json"))
    assert (result["scans"], result["folds"]) == (40, 5)


def test_the_command_prints_a_table_a_task(octreview, synthetic, backbone, tmp_path):
    settings = (f"network.backbone={backbone()}", "network.input_size=64", "network.head=bayes", "heads.compare=[]")
    words = [word for setting in settings for word in ("--set", setting)]
    printed = octreview("train", synthetic, "--recipe", "cascade-cv-plain", "--out", tmp_path / "run", *words)
    assert all(task.capitalize() in printed for task in TASKS) and (tmp_path / "run" / "results.html").exists()


@pytest.mark.parametrize(("tested", "overlap"), [("*-?004-*", False), ("*-?004-1-*", True)])
def test_official_folders_are_kept_and_shared_patients_are_noticed(
    train_small, synthetic, tmp_path, read_csv, tested, overlap
):
    data = shutil.copytree(synthetic, tmp_path / "data" / "train").parent
    for path in list(data.rglob(tested)):
        (data / "test").mkdir(exist_ok=True)
        path.rename(data / "test" / path.name)
    finished, out = train_small("cascade-ucsd", "network.resizer=plain", path=data)
    assert all(row["path"].startswith(row["subset"]) for row in read_csv(out / "split.csv"))
    assert finished.model.card.patients_may_overlap == overlap


def test_the_folder_recipe_refuses_a_set_without_them(train_small):
    with pytest.raises(UserError, match="not under train or test"):
        train_small("cascade-ucsd")


def test_dukes_three_classes_split_90_to_10(train_small, synthetic, tmp_path):
    for path in synthetic.glob("[CDN][NMO]*/*.png"):
        label, patient, number, _ = path.name.replace("CNV", "AMD").split("-")
        volume = tmp_path / "duke" / f"{label}{patient}" / "TIFFs" / "8bitTIFFs"
        volume.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, volume / f"0{number}.png")
    card = train_small("cascade-duke", "network.resizer=plain", path=tmp_path / "duke")[0].model.card
    assert {name: subset.scans for name, subset in card.subsets.items()} == {
        "train": {"AMD": 9, "DME": 9, "NORMAL": 9},
        "test": {"AMD": 1, "DME": 1, "NORMAL": 1},
    }
    assert card.patients_may_overlap
