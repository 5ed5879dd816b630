import math
import shutil

import numpy as np
import pytest
import skops.io
import torch
from sklearn.preprocessing import FunctionTransformer

from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.models.card import HeadKind
from octreview.models.saved import save_card
from octreview.models.weights import load_network, read_tensors, write_tensors
from octreview.scans.folder import ScanFolder
from octreview.training.cascade.autoencoder import log_cosh, pseudo_huber


def test_the_two_losses_by_hand():
    assert pseudo_huber(torch.tensor([0.3]), 0.1).item() == pytest.approx(0.01 * (math.sqrt(10) - 1))
    assert log_cosh(torch.tensor([-0.5])).item() == pytest.approx(math.log(math.cosh(0.5)))
    assert log_cosh(torch.tensor([-500.0])).item() == pytest.approx(500 - math.log(2))


def test_the_autoencoder_learns(train_small, events):
    _, out = train_small("cascade-paper", "autoencoder.epochs=4", "network.input_size=64")
    losses = [event["loss"] for event in events(out, "epoch") if event["part"] == "autoencoder"]
    assert losses[-1] < 0.5 * losses[0]


@pytest.mark.parametrize("staged", ["true", "false"])
@pytest.mark.parametrize("head", HeadKind.__args__)
def test_every_head_is_saved_and_gives_probabilities(train_small, read_csv, head, staged):
    finished, out = train_small(
        "cascade-paper", f"network.head={head}", f"network.staged={staged}", "network.resizer=plain"
    )
    assert {path.stem for path in finished.model.folder.iterdir()} == {"card", "gate", "weights"}
    rows = read_csv(out / "test_predictions.csv")
    assert "experts" not in rows[0]
    for row in rows:
        assert sum(float(value) for name, value in row.items() if name.startswith("p_")) == pytest.approx(1, abs=1e-4)


def test_the_stages_learn_the_right_labels_and_the_scaler_only_the_training_scans(
    train_small, octreview, synthetic, tmp_path, read_csv
):
    finished, out = train_small("cascade-paper", "network.head=tree")
    octreview("predict", synthetic, "--model", out, "--exact", "--out", tmp_path / "p.csv")
    trained = {row["path"] for row in read_csv(out / "split.csv") if row["subset"] == "train"}
    assert all(row["prediction"] == row["label"] for row in read_csv(tmp_path / "p.csv") if row["path"] in trained)

    network = load_network(finished.model)
    pixels = np.stack(
        [ScanFolder(synthetic).read(Scan(path), finished.model.card.network.framing).pixels for path in trained]
    )
    features = network.features(torch.from_numpy(pixels)[:, None] / 255)
    torch.testing.assert_close(network.scaler.mean, features.mean(0), rtol=1e-3, atol=1e-4)


def test_another_head_extracts_nothing_and_a_damaged_cache_is_rebuilt(train_small, events, home):
    def extracted(*settings):
        finished, out = train_small("cascade-paper", "heads.augmented_copies=1", "network.input_size=64", *settings)
        return [event["extracted"] for event in events(out, "features")], finished.model.identity

    counts, first = extracted()
    assert counts[0] == counts[1] > 0
    assert extracted("network.head=bayes")[0] == [0, 0]
    for path in (home / "cache").rglob("*.[hs][5a]*"):
        path.write_bytes(path.read_bytes()[:1000])
    assert extracted() == (counts, first)


def test_only_one_block_is_tuned_and_saved(train_small, backbone, tmp_path):
    name = backbone("densenet121.tv_in1k")
    quick = ["schedule.cycles=1", "schedule.min_updates=1", "heads.augmented_copies=0", "network.input_size=64"]
    finished, _ = train_small("cascade", f"network.backbone={name}", "precision=fp32", *quick)
    saved, start = (
        read_tensors(path)
        for path in (finished.model.folder / "weights.safetensors", tmp_path / "weights" / name / "model.safetensors")
    )
    assert {key.split(".")[2] for key in saved if key.startswith("backbone")} == {"denseblock3"}
    norm = "features.denseblock3.denselayer1.norm1"
    assert not torch.equal(saved[f"backbone.{norm}.bias"], start[f"{norm}.bias"])
    assert torch.equal(saved[f"backbone.{norm}.running_mean"], start[f"{norm}.running_mean"])


def test_other_backbone_weights_are_refused(train_small, backbone):
    finished, _ = train_small("cascade-paper", "network.resizer=plain")
    backbone(seed=1)
    with pytest.raises(UserError, match="is not the test_resnet"):
        load_network(finished.model)


def test_a_head_that_names_other_code_is_not_loaded(train_small):
    finished, _ = train_small("cascade-paper", "network.resizer=plain", "network.head=bayes", "network.staged=false")
    path = finished.model.folder / "weights.safetensors"
    foreign = torch.frombuffer(bytearray(skops.io.dumps(FunctionTransformer(shutil.which))), dtype=torch.uint8)
    write_tensors(path, read_tensors(path) | {"heads._extra_state": foreign})
    with pytest.raises(UserError, match=r"shutil\.which"):
        load_network(save_card(finished.model.folder, finished.model.card))


def test_the_svm_is_refused_on_100000_scans_before_any_is_read(tmp_path, set_up, monkeypatch):
    scans = [Scan(f"{number}.png", 0, str(number), ("CNV", "NORMAL")[number % 2]) for number in range(100_000)]
    monkeypatch.setattr(ScanFolder, "scans", lambda self, findings: scans)
    with pytest.raises(UserError, match=r"RBF SVM.*mlp or logistic"):
        set_up(tmp_path, tmp_path / "run", "cascade-cv")


@pytest.mark.parametrize(("dropped", "classes"), [(("DME", "DRUSEN"), ["CNV", "NORMAL"]), (("NORMAL",), None)])
def test_one_disease_needs_no_second_stage_and_no_normal_scans_are_refused(
    train_small, synthetic, tmp_path, dropped, classes
):
    data = shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns(*dropped))
    if classes:
        assert train_small("cascade-paper", "network.resizer=plain", path=data)[0].model.card.classes == classes
    else:
        with pytest.raises(UserError, match="needs NORMAL scans"):
            train_small("cascade-paper", path=data)
