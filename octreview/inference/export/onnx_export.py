"""This module writes a classifier as one ONNX file. It needs the optional extra `onnx`, and no runtime."""

import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from octreview.errors import UserError, cause_of
from octreview.inference.export.plain_module import PlainClassifier, load_plain_classifier
from octreview.models.card import Card, CascadeSpec
from octreview.models.gate import Gate
from octreview.models.pretrained import fetch_weights
from octreview.models.saved import SavedModel
from octreview.models.weights import load_gate
from octreview.support.parallel import Progress, no_progress
from octreview.support.storage import check_destination, replacing

SUFFIX = ".onnx"
INPUT = "scans"
OUTPUTS = ("probabilities", "embedding", "other", "familiarity")
OPSET = 18  # the first that resizes with antialiasing, as the gate does
EXAMPLE_SCANS = 2  # torch would take a batch of one for a fixed size
NEEDS_EXTRA = "Exporting to ONNX needs an optional part: pip install 'octreview[onnx]'."


class _Exported(nn.Module):
    """It gives all that a scan's call and status are decided from, in the order of `OUTPUTS`."""

    def __init__(self, classifier: PlainClassifier, gate: Gate) -> None:
        super().__init__()
        self.classifier = classifier
        self.gate = gate

    def forward(self, scans: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        answer = self.classifier.answer(scans)
        return answer.logits.exp(), answer.embedding, answer.other, self.gate(scans)


def _check_exportable(card: Card, out: Path) -> None:
    check_destination(out, (SUFFIX,))
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise UserError(NEEDS_EXTRA)
    if isinstance(card.network, CascadeSpec) and card.network.head != "mlp":
        raise UserError(f"The heads of {card.name} are scikit-learn's, which ONNX cannot hold. Train it with an MLP.")


def export_onnx(model: SavedModel, out: Path, progress: Progress = no_progress) -> None:
    """The file holds any ImageNet weights that the model borrows, which are downloaded if need be."""
    card = model.card
    _check_exportable(card, out)
    if card.borrowed_digest:
        fetch_weights(card.network.backbone, progress)
    module = _Exported(load_plain_classifier(model), load_gate(model)).eval().requires_grad_(False)
    try:
        with _exporter_kept_quiet():
            program = torch.onnx.export(
                module,
                (torch.zeros(EXAMPLE_SCANS, 1, *card.network.framing.size),),
                input_names=[INPUT],
                output_names=OUTPUTS,
                dynamic_shapes=({0: torch.export.Dim("batch", min=1)},),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise UserError(f"torch cannot export {card.name} to ONNX: {cause_of(error.__cause__ or error)}.") from error
    assert program is not None
    shape = program.model.graph.inputs[0].shape
    if shape is None or isinstance(shape[0], int):  # the exporter gives in without a word
        raise UserError(f"torch cannot export {card.name} to ONNX for batches of any size.")
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # they hold stack traces, with the paths of this computer
    program.model.metadata_props.update(_metadata(card))
    with replacing(out) as draft:
        draft.write_bytes(program.model_proto.SerializeToString())


def _metadata(card: Card) -> dict[str, str]:
    """The card's record of its training scans and patients stays behind."""
    return {
        "name": card.name,
        "classes": json.dumps(card.classes),
        "network": card.network.model_dump_json(),
        "staged": json.dumps(card.staged),
        "unsure_below": str(card.calibration.unsure_below),
        "familiar_above": str(card.calibration.familiar_above),
        "trained_on": card.trained_on,
        "limits": card.limits,
    }


@contextmanager
def _exporter_kept_quiet() -> Iterator[None]:
    """It warns of torch's own internals, which a user can do nothing about."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)
