"""A network that is brought in answers as in timm, and one that is taken out answers as with --exact."""

import json

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

import octreview as api
from octreview.inference.answers import EMBEDDING
from octreview.models.card import Calibration, Card, CascadeSpec, CnnSpec
from octreview.models.saved import SavedModel
from octreview.models.weights import build_network, load_gate, save_model

CLASSES = ["NORMAL", "CNV", "DME"]


def probabilities(results):
    return np.array([list(result.probabilities.values()) for result in results])


def with_statistics(network, channels=3, size=(64, 64)):
    """A random network answers all scans alike until its layers have seen some input."""
    torch.manual_seed(0)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        network.train()(torch.rand(4, channels, *size))
    return network.eval()


@pytest.fixture
def weights(tmp_path):
    def save(architecture="test_resnet", outputs=3, prefix="", **arguments):
        network = timm.create_model(architecture, num_classes=outputs, **arguments)
        with_statistics(network, arguments.get("in_chans", 3), (160, 160))
        (tmp_path / "theirs").mkdir(exist_ok=True)
        tensors = {prefix + name: tensor for name, tensor in network.state_dict().items()}
        save_file(tensors, tmp_path / "theirs/model.safetensors")
        return network

    return save


def in_timm(network, scans, mode="RGB", **settings):
    transform = timm.data.create_transform(**timm.data.resolve_data_config({}, model=network) | settings)
    with torch.no_grad():
        return network(torch.stack([transform(Image.open(path).convert(mode)) for path in sorted(scans.glob("*/*"))]))


def test_the_command_takes_everything_from_timms_config(weights, scans, octreview, read_csv, tmp_path):
    network = weights(prefix="module.")
    settings = {"input_size": [3, 96, 128], "crop_pct": 0.8, "mean": [0.1, 0.2, 0.3], "interpolation": "bilinear"}
    config = {"architecture": "test_resnet", "label_names": ["normal", "cnv", "dme"], "pretrained_cfg": settings}
    (tmp_path / "theirs/config.json").write_text(json.dumps(config))
    octreview("import-model", tmp_path / "theirs", "--out", tmp_path / "ours", "--trained-on", scans / "DME")
    octreview("predict", scans, "--model", tmp_path / "ours", "--exact", "--out", tmp_path / "p.csv")
    rows = read_csv(tmp_path / "p.csv")
    ours = [[float(row[f"p_{name}"]) for name in CLASSES] for row in rows]
    np.testing.assert_allclose(ours, in_timm(network, scans, **settings).softmax(1), atol=1e-5)
    assert {row["label"] for row in rows if row["seen"]} == {"DME"}
    assert "already in use" in octreview("import-model", tmp_path / "theirs", "--out", tmp_path / "ours", fails=True)


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
def test_a_grey_transformer_with_one_output_answers_as_in_timm(weights, scans, tmp_path, crop_mode):
    network = weights("test_vit", outputs=1, in_chans=1)
    settings = {"mean": [0.4], "std": [0.3], "crop_mode": crop_mode}
    model = api.import_model(
        tmp_path / "theirs", tmp_path / "ours", architecture="test_vit", classes=["NORMAL", "ABNORMAL"], **settings
    )
    expected = in_timm(network, scans, "L", **settings).sigmoid()[:, 0]
    np.testing.assert_allclose(probabilities(api.classify(scans, model, exact=True))[:, 1], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"architecture": ""}, "Name it"),
        ({"architecture": "resnet1800"}, "timm has no network"),
        ({"architecture": "test_vit"}, "does not hold the weights"),
        ({"classes": ["CNV", "DME"]}, "3 outputs, but 2 classes"),
        ({"classes": ["CNV", "cnv", "DME"]}, "a name of its own"),
        ({"mean": [1, 2]}, "has 2 values"),
        ({"std": 0}, "cannot be imported"),
    ],
)
def test_a_wrong_description_is_named_and_writes_nothing(weights, tmp_path, changes, cause):
    weights()
    described = {"architecture": "test_resnet", "classes": CLASSES} | changes
    with pytest.raises(api.UserError, match=cause):
        api.import_model(tmp_path / "theirs", tmp_path / "ours", **described)
    assert not (tmp_path / "ours").exists()


@pytest.mark.parametrize(("name", "cause"), [("best.pt", "can run code"), ("cut.safetensors", "cut.safetensors")])
def test_a_pickle_and_a_damaged_file_are_refused(tmp_path, name, cause):
    (tmp_path / name).write_bytes(b"not weights")
    with pytest.raises(api.UserError, match=cause):
        api.import_model(tmp_path / name, tmp_path / "ours", architecture="test_resnet", classes=CLASSES)


@pytest.mark.parametrize("kind", [CnnSpec, CascadeSpec])
def test_the_module_has_the_calibration_the_adaptation_and_the_other_disease(kind, scans, tmp_path):
    correction = np.random.default_rng(0).normal(size=(EMBEDDING + 1, 3)) * (1, 0, 1)
    card = Card(
        name="small",
        network=kind(backbone="test_resnet.r160_in1k", input_size=64),
        classes=["DME", "NORMAL", "RVO"],
        knows_other=True,
        calibration=Calibration(temperature=1.7, corrections=[correction.tolist()]),
    )
    network = with_statistics(build_network(card.network, card.outputs), channels=1)
    network.is_borrowed = lambda name: False
    model = api.load_model(save_model(tmp_path / "model", network, load_gate(None), card).folder, exact=True)
    results = api.classify(scans, model)
    answer = model.module().answer(model.preprocess(scans))
    np.testing.assert_allclose(answer.logits.softmax(1).detach(), probabilities(results), atol=1e-5)
    np.testing.assert_allclose(answer.other.detach(), [result.other_probability for result in results], atol=1e-5)
    assert answer.logits.requires_grad


def test_the_starter_in_onnx_gives_the_exact_answers(scans, octreview, read_csv, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    octreview("export-model", "moe", "--out", tmp_path / "moe.onnx")
    octreview("predict", scans, "--exact", "--out", tmp_path / "p.csv", "--embeddings", tmp_path / "e.npy")
    session = onnxruntime.InferenceSession(tmp_path / "moe.onnx")
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    exact = np.array([[float(row[f"p_{name}"]) for name in classes] for row in read_csv(tmp_path / "p.csv")])
    others = [result.other_probability or 0 for result in api.classify(scans, exact=True)]
    frames = api.load_model().preprocess(scans).numpy()
    for count in (1, 8):
        found, embeddings, other, _ = session.run(None, {"scans": frames[:count]})
        np.testing.assert_allclose(found, exact[:count], atol=1e-4)
        np.testing.assert_allclose(embeddings, np.load(tmp_path / "e.npy")[:count], atol=1e-4)
        np.testing.assert_allclose(other, others[:count], atol=1e-4)
    assert SavedModel.open("moe").folder.parents[2].as_posix().encode() not in (tmp_path / "moe.onnx").read_bytes()


def test_without_the_extra_the_export_says_what_to_install(octreview, tmp_path, monkeypatch):
    monkeypatch.setattr("octreview.inference.export.onnx_export.find_spec", lambda name: None)
    assert "octreview[onnx]" in octreview("export-model", "moe", "--out", tmp_path / "moe.onnx", fails=True)
