import json
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image

from octreview.errors import UserError
from octreview.inference.predictor import Predictor
from octreview.models import pretrained
from octreview.models.card import Card, MoESpec
from octreview.models.saved import SavedModel
from octreview.models.weights import (
    build_network,
    load_backbone,
    load_gate,
    load_network,
    read_tensors,
    save_model,
    write_tensors,
)
from octreview.scans.folder import ScanFolder


def with_preprocessing(card, version):
    fields = json.loads(card)
    fields["network"]["preprocessing"] = version
    return json.dumps(fields).encode()


def test_a_saved_model_answers_as_before_with_its_own_classes(tmp_path):
    card = Card(name="three", network=MoESpec(), classes=["AMD", "DME", "NORMAL"])
    network, grey = build_network(card.network, card.classes).eval(), torch.rand(2, 1, 64, 64)
    save_model(tmp_path / "model", network, load_gate(None), card)
    model = SavedModel.open(tmp_path)
    assert model.card == card.model_copy(update={"files_digest": model.check_files()}) and not card.files_digest
    torch.testing.assert_close(load_network(model)(grey).logits, network(grey).logits, rtol=0, atol=1e-2)


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("card.json", lambda old: old[:50], "card .* is damaged"),
        ("card.json", lambda old: b"[]", "card .* is damaged"),
        ("card.json", lambda old: json.dumps(json.loads(old) | {"format": 99}).encode(), "newer octreview"),
        ("card.json", lambda old: json.dumps(json.loads(old) | {"classes": ["A", "B"]}).encode(), "do not fit"),
        ("card.json", lambda old: with_preprocessing(old, 99), "needs version 99 of the preprocessing"),
        ("card.json", lambda old: with_preprocessing(old, 0), "damaged: .*has no version 0"),
        ("weights.safetensors", lambda old: old[:9999], "Cannot read the weights"),
        ("weights.safetensors", lambda old: old[:-9] + bytes(9), "are damaged"),
        ("gate.safetensors", lambda old: old[:-9] + bytes(9), "are damaged"),
    ],
)
def test_a_damaged_model_is_refused_with_its_cause(starter, tmp_path, file, change, cause):
    folder = shutil.copytree(starter.folder, tmp_path / "model")
    (folder / file).write_bytes(change((folder / file).read_bytes()))
    with pytest.raises(UserError, match=cause):
        load_network(SavedModel.open(folder))


def test_another_networks_weights_are_not_taken_for_the_backbones(starter):
    with pytest.raises(UserError, match="another network"):
        load_backbone(load_network(starter).backbone, starter.folder / "weights.safetensors")


def test_offline_the_message_names_a_folder_that_then_stands_in(monkeypatch, tmp_path):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setenv("OCTREVIEW_WEIGHTS", str(tmp_path))
    with pytest.raises(UserError) as refusal:
        pretrained.fetch_weights("uncached.in1k")
    folder = tmp_path / "uncached.in1k"
    assert str(folder) in str(refusal.value)
    folder.mkdir()
    (folder / "model.safetensors").touch()
    assert pretrained.fetch_weights("uncached.in1k") == folder / "model.safetensors"


def test_a_model_from_before_gates_answers_behind_the_starters(tmp_path, cache, scans):
    old = shutil.copytree(Path(__file__).parents[1] / "samples/run-0.2/model", tmp_path / "old")
    card = SavedModel.open(old).card
    write_tensors(old / "weights.safetensors", build_network(card.network, card.classes).own_state())
    Image.new("L", (99, 99)).save(scans / "blank.png")
    folder = ScanFolder(scans)
    blank, *others = Predictor(SavedModel.open(old), cache).predict_all(folder, folder.scans())
    assert blank.prediction.status == "unfamiliar" and all(each.prediction.call for each in others)


def test_tied_weights_can_be_saved(tmp_path):
    weight = torch.arange(4.0)
    write_tensors(tmp_path / "tied", {"one": weight, "other": weight})
    assert [tensor.tolist() for tensor in read_tensors(tmp_path / "tied").values()] == [[0, 1, 2, 3]] * 2
