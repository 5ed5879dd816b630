import shutil

import pytest
import torch

from octreview.errors import UserError
from octreview.jobs.worker import attempt
from octreview.models.card import seen_key
from octreview.models.weights import load_network
from octreview.reports.figures import few_tested
from octreview.scans.decode import read_frame

BARELY = ("schedule.cycles=1", "optimiser.learning_rate=1e-12")


def test_the_starter_keeps_its_weights_and_the_rows_of_the_classes_that_stay(
    synthetic, tmp_path, set_up, tiny, starter
):
    data = shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns("DME", "CNV"))
    (data / "ERM").mkdir()
    for path in synthetic.glob("CNV/*"):
        shutil.copy(path, data / "ERM" / path.name.replace("CNV", "ERM"))
    model = attempt(set_up(data, tmp_path / "run", "default", *tiny, *BARELY, "start_from=moe"), "cpu")[0].model
    assert (model.card.classes, model.card.started_from) == (["DRUSEN", "ERM", "NORMAL"], "MoE")
    assert starter.card.limits in model.card.limits and "Kermany" in model.card.trained_on
    assert "only 2 DRUSEN, 2 ERM, 2 NORMAL scans" in few_tested(model.card)
    assert set(starter.card.seen) < set(model.card.seen)
    ours, theirs = load_network(model), load_network(starter)
    torch.testing.assert_close(ours.mixtures[2].restore.weight, theirs.mixtures[2].restore.weight)
    torch.testing.assert_close(ours.backbone.fc.weight[[0, 2]], theirs.backbone.fc.weight[[2, 3]])
    assert not any(torch.allclose(ours.backbone.fc.weight[1], row, atol=1e-4) for row in theirs.backbone.fc.weight)


def test_no_scan_that_the_first_model_knows_is_tested(synthetic, tmp_path, set_up, tiny, read_csv):
    some = shutil.copytree(synthetic, tmp_path / "some", ignore=shutil.ignore_patterns("*-?00[34]-*"))
    first = attempt(set_up(some, tmp_path / "first", "default", *tiny, *BARELY), "cpu")[0].model
    settings = (*tiny, f"start_from={first.folder}")
    run = set_up(synthetic, tmp_path / "second", "default", *settings, "split.shares=[0.2, 0.2, 0.6]")
    tested = [row["path"] for row in read_csv(run.path / "split.csv") if row["subset"] == "test"]
    assert 0 < len(tested) < 24
    assert {seen_key(read_frame(synthetic / path).digest) for path in tested}.isdisjoint(first.card.seen)

    def subset(run, name):
        return {row["path"] for row in read_csv(run / "split.csv") if row["subset"] == name}

    third = set_up(some, tmp_path / "third", "default", *settings, "split.seed=1")
    unseen = subset(tmp_path / "first", "test")
    assert subset(third.path, "test") == unseen
    for path in unseen:
        (some / path).unlink()
    with pytest.raises(UserError, match="could not be tested"):
        set_up(some, tmp_path / "fourth", "default", *settings)


def test_a_class_with_one_patient_is_learned_but_not_tested_and_a_lost_class_is_named(
    synthetic, tmp_path, set_up, tiny, events
):
    data = shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns("DME", "DRUSEN-300[1-4]*"))
    run = set_up(data, tmp_path / "run", "default", *tiny, *BARELY, "start_from=moe")
    subsets, notes = attempt(run, "cpu")[0].model.card.subsets, str(events(run.path, "note"))
    assert [own.scans for own in subsets.values()] == [
        {"CNV": 6, "DRUSEN": 2, "NORMAL": 6},
        *[{"CNV": 2, "DRUSEN": 0, "NORMAL": 2}] * 2,
    ]
    assert all(words in notes for words in ("No scan is DME", "nothing of DRUSEN", "Of the 4 test scans it calls"))


def test_a_cascade_keeps_its_autoencoder_and_gets_new_heads(train_small, events):
    first, _ = train_small("cascade-paper")
    second, out = train_small("cascade-paper", f"start_from={first.model.folder}", "normal_against_abnormal=true")
    resizers = (load_network(each.model).resizer.state_dict() for each in (first, second))
    torch.testing.assert_close(*resizers)
    assert {event["part"] for event in events(out, "epoch")} == {"stage one MLP"}


@pytest.mark.parametrize(
    ("recipe", "model", "cause"),
    [
        ("cascade", "moe", "same network"),
        ("cascade-paper", "cascade", "tuned_block=3"),
        ("default", "x", "not a model"),
    ],
)
def test_a_model_that_does_not_fit_the_recipe_is_refused(synthetic, tmp_path, set_up, recipe, model, cause):
    with pytest.raises(UserError, match=cause):
        set_up(synthetic, tmp_path / "run", recipe, f"start_from={model}")
    assert not (tmp_path / "run").exists()
