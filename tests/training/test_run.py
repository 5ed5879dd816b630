import shutil

import pytest
import torch

from octreview.errors import UserError
from octreview.jobs.worker import attempt
from octreview.models.card import seen_key
from octreview.models.saved import SavedModel
from octreview.models.weights import load_network
from octreview.scans.decoding.decode import read_frame
from octreview.training.fit.context import Context
from octreview.training.fit.loop import Trainer, Validation

pytestmark = pytest.mark.usefixtures("no_checkpoints")


@pytest.fixture
def run(set_up, tiny):
    return lambda path, out, *settings: attempt(set_up(path, out, "default", *tiny, *settings), "cpu")[0].model


def test_the_command_leaves_a_run_whose_model_predicts(octreview, synthetic, tmp_path, read_csv, events, tiny):
    data = shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns("DRUSEN"))
    (data / "CNV" / "CNV-9-9.png").touch()
    out = tmp_path / "run"
    settings = [word for setting in (*tiny, "schedule.cycles=2") for word in ("--set", setting)]
    assert "Balanced accuracy" in octreview("train", data, "--out", out, *settings)

    card, split = SavedModel.open(out).card, read_csv(out / "split.csv")
    assert card.classes == ["CNV", "DME", "NORMAL"]
    assert events(out, "start")[0]["unreadable"] == {"CNV/CNV-9-9.png": "the file is empty"}
    tested = [row["path"] for row in read_csv(out / "test_predictions.csv")]
    assert tested == [row["path"] for row in split if row["subset"] == "test"]
    learned = {seen_key(read_frame(data / row["path"]).digest) for row in split if row["subset"] != "test"}
    assert set(card.seen) == learned
    assert card.test["accuracy"].value == events(out, "test")[0]["accuracy"]
    octreview("predict", data / "DME", "--model", out / "model", "--out", tmp_path / "p.csv")
    assert {row["prediction"] for row in read_csv(tmp_path / "p.csv")} <= set(card.classes)


def test_training_lowers_the_loss(run, synthetic, tmp_path, events):
    plain = ["augmentation.vertical_scale=[1, 1]"]
    plain += [f"augmentation.{name}=0" for name in ("noise", "speckle", "shading", "cut", "ripple", "off_centre")]
    run(
        synthetic,
        tmp_path / "run",
        "schedule.cycles=2",
        "schedule.min_updates=60",
        "optimiser.learning_rate=1e-3",
        *plain,
    )
    losses = [event["loss"] for event in events(tmp_path / "run", "update")]
    assert sum(losses[-10:]) < 0.8 * sum(losses[:10])


def test_the_same_seed_gives_the_same_weights_and_the_loop_never_sees_the_test_subset(
    run, synthetic, tmp_path, monkeypatch, read_csv
):
    used, give = set(), Context.input

    def spy(self, scans):
        used.update(self.data.scans[index].path for index in scans)
        return give(self, scans)

    monkeypatch.setattr(Context, "input", spy)
    first, second = (run(synthetic, tmp_path / name, "schedule.cycles=1") for name in "ab")
    assert first.identity == second.identity
    assert used and used.isdisjoint(row["path"] for row in read_csv(tmp_path / "a" / "test_predictions.csv"))


@pytest.mark.parametrize(("tie_break", "kept"), [("earliest", 2), ("validation loss", 3)])
def test_the_cycle_with_the_best_validation_macro_f1_is_kept(run, synthetic, tmp_path, monkeypatch, tie_break, kept):
    script = iter(enumerate([(0.5, 0.1), (0.9, 0.5), (0.9, 0.4), (0.8, 0.1)], 1))

    def validate(self, scans):
        cycle, (macro_f1, loss) = next(script)
        with torch.no_grad():
            self.network.backbone.fc.bias.fill_(cycle)
        return Validation(macro_f1, loss, {}, [])

    monkeypatch.setattr(Trainer, "_validate", validate)
    model = run(synthetic, tmp_path / "run", "schedule.cycles=4", f"tie_break={tie_break}")
    assert load_network(model).backbone.fc.bias[0] == kept


def test_bfloat16_training_runs(run, synthetic, tmp_path, events):
    run(synthetic, tmp_path / "run", "precision=bf16", "schedule.cycles=1")
    assert all(0 < event["loss"] < 5 for event in events(tmp_path / "run", "update"))


def test_divergence_stops_the_run_with_its_cause(run, synthetic, tmp_path):
    with pytest.raises(UserError, match="diverged"):
        run(synthetic, tmp_path / "run", "optimiser.learning_rate=1e30")


def test_a_cache_that_keeps_nothing_gives_the_same_result(run, synthetic, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("octreview.array_store.ArrayStore.put", lambda *_: None)
        decoded = run(synthetic, tmp_path / "decoded", "schedule.cycles=1")
    assert run(synthetic, tmp_path / "cached", "schedule.cycles=1").identity == decoded.identity


def test_the_card_has_a_calibration_that_never_sharpens_and_on_request_the_robustness_table(run, synthetic, tmp_path):
    card = run(synthetic, tmp_path / "run", "schedule.cycles=1", "test_robustness=true").card
    assert card.calibration.temperature >= 1 and card.calibration.fitted_on == "8 validation scans and perturbed copies"
    assert card.robustness["Unchanged"].balanced_accuracy == card.test["balanced_accuracy"].value
    assert card.robustness["Sideways"].unfamiliar == 1
