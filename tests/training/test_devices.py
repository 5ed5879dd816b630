"""Each kind of run gets to its end on every device, and its model predicts as the reference does."""

import json

import numpy as np
import pytest
import torch

from octreview.errors import UserError
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.inference.engine import Engine
from octreview.inference.predictor import Predictor
from octreview.jobs.worker import attempt
from octreview.models.saved import SavedModel
from octreview.scans.folder import ScanFolder

LOOP = ("schedule.cycles=1", "schedule.batch_size=8", "schedule.min_updates=2", "network.input_size=64")
FRESH = ("pretrained=false", *LOOP)
CASCADE = ("network.input_size=64", "autoencoder.epochs=1", "heads.epochs=2")
SMALL, DENSE = "network.backbone=test_resnet.r160_in1k", "network.backbone=densenet121.tv_in1k"
RECIPES = {
    "MoE": ("default", *FRESH, "gate.fresh=true", "gate.updates=2", "test_robustness=true"),
    "Top-2 MoE": ("moe-top2", *FRESH, "loss.kind=focal"),
    "CNN": ("baseline", *FRESH, "loss.kind=weighted"),
    "fine-tuned": ("default", *LOOP, "start_from=moe"),
    "tuned cascade": (
        "cascade",
        *CASCADE,
        *LOOP,
        DENSE,
        "network.tuned_block=4",
        "heads.augmented_copies=1",
        "network.resizer=plain",
    ),
    "frozen cascade": ("cascade-paper", *CASCADE, SMALL, "network.head=logistic"),
}


def assert_predicts_as_the_reference(model, device, allowed):
    framing = model.card.network.framing
    pixels = np.stack([framing.framed(synthetic_scan(label, 7)) for label in model.card.classes])
    engine = Engine(model, device)
    found, expected = engine.run(pixels), Engine(model, "cpu", exact=True).run(pixels)
    assert str(engine.backend.device) == device
    assert np.abs(found["probabilities"] - expected["probabilities"]).max() < allowed
    assert np.array_equal(found["routes"].argmax(2), expected["routes"].argmax(2))


@pytest.mark.parametrize("kind", RECIPES)
def test_each_kind_of_recipe_runs_to_its_end_on_a_gpu(kind, gpu, synthetic, set_up, backbone, tmp_path, events):
    for setting in RECIPES[kind]:
        if setting in (SMALL, DENSE):
            backbone(setting.partition("=")[2])
    run = set_up(synthetic, tmp_path / "run", *RECIPES[kind], device=gpu)
    run.assign(run.job.model_copy(update={"in_study": True}))  # which also measures its cost
    model = attempt(run, gpu)[0].model
    assert model.card.calibration.fitted_on and run.state().phase == "finished"
    assert [event["device"] for event in events(run.path, "start")] == [torch.device(gpu).type]
    assert not [event for event in events(run.path, "note") if "failed" in event["text"]]
    assert_predicts_as_the_reference(model, gpu, 0.05)


@pytest.mark.parametrize(
    "recipe",
    [("cascade-cv-plain", *CASCADE, "heads.compare=['bayes']"), ("binary-resnet101", *FRESH)],
    ids=["cascade", "CNN"],
)
def test_cross_validation_runs_on_a_gpu(recipe, gpu, synthetic, set_up, backbone, tmp_path, read_csv):
    run = set_up(synthetic, tmp_path / "run", *recipe, f"network.backbone={backbone()}", "split.folds=2", device=gpu)
    predictions = attempt(run, gpu)[0].fold_predictions
    assert len(read_csv(next(iter(predictions.values())))) == 40


def test_a_run_resumes_on_a_gpu_and_then_on_the_cpu(gpu, synthetic, set_up, tmp_path, events):
    run = set_up(synthetic, tmp_path / "run", "default", *FRESH, "schedule.min_updates=6", "checkpoint_seconds=0")
    for stop_at in (2, 4):

        def interrupt(task, done, total, stop_at=stop_at):
            if (task, done) == ("Training", stop_at):
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            attempt(run, gpu, interrupt)
    assert attempt(run, "cpu")[0].model.card.test
    assert [event["done"] for event in events(run.path, "plan")] == [0, 2, 4]


def test_adapting_runs_on_every_device(device, synthetic, octreview, tmp_path, cache):
    octreview("adapt", synthetic, "--out", tmp_path / "adapted", "--device", device)
    adapted = SavedModel.open(tmp_path / "adapted")
    assert adapted.card.calibration.corrections
    assert_predicts_as_the_reference(adapted, device, 0.05)


@pytest.mark.parametrize("asked", ["auto", "standin:0"])
def test_a_gpu_that_computes_wrongly_is_not_trained_on(stand_in_driver, synthetic, set_up, tmp_path, events, asked):
    def spoil(operator, arguments):
        if "convolution_backward" in str(operator):
            arguments[0].on_cpu.mul_(2)

    stand_in_driver.before_each_operator = spoil
    run = set_up(synthetic, tmp_path / "run", "default", *FRESH, device=asked)
    if asked != "auto":
        with pytest.raises(UserError, match="failed a test against the CPU"):
            attempt(run, asked)
        return
    assert attempt(run, asked)[0].model.card.test
    assert [event["device"] for event in events(run.path, "start")] == ["standin", "cpu"]
    assert "Training goes on with the CPU" in json.dumps(events(run.path, "note"))


@pytest.mark.parametrize(
    ("recipe", "name"),
    [
        ("baseline", "tf_efficientnet_b0.in1k"),
        ("baseline", "test_nfnet.r160_in1k"),
        ("baseline", "test_vit.r160_in1k"),
        ("baseline", "mambaout_femto.in1k"),  # like Swin, it has its channels last
        ("cascade-paper", "test_vit.r160_in1k"),
    ],
)
def test_any_timm_backbone_trains_and_predicts(recipe, name, synthetic, set_up, backbone, tmp_path, events, cache):
    settings = LOOP if recipe == "baseline" else (*CASCADE, "network.resizer=plain")
    run = set_up(synthetic, tmp_path / "run", recipe, *settings, f"network.backbone={backbone(name)}")
    model = attempt(run, "cpu")[0].model
    assert_predicts_as_the_reference(model, "cpu", 0.005)
    assert {event["backend"] for event in events(run.path, "plan")} <= {"FP32 reference"}
    folder, predictor = ScanFolder(synthetic), Predictor(model, cache)
    reading = folder.read(folder.scans()[0])
    if "vit" in name:
        with pytest.raises(UserError, match="no feature maps"):
            predictor.activation(reading)
    else:
        assert len(predictor.activation(reading)) == 4
