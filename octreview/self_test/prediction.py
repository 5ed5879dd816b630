"""These checks test that a model's default answers are the reference's."""

import time
from contextlib import closing
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import nn

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.domain.prediction import Prediction
from octreview.imaging.depth import Pixels
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.inference.answers import BATCH, GPU_BATCH, prediction_of
from octreview.inference.backends.proof import Mismatch, probe_scans, require_close
from octreview.inference.engine import Engine
from octreview.inference.runners.rounding import LARGEST_CHANGE
from octreview.models.card import Card, CnnSpec
from octreview.models.network import as_input
from octreview.models.pretrained import WeightsNeeded
from octreview.models.saved import SavedModel
from octreview.models.weights import build_network, load_gate, save_model
from octreview.support.parallel import in_parallel

# A DenseNet, which has a fast path, and one of each kind that a fast path would break.
OTHER_BACKBONES = (
    "densenet121.tv_in1k",
    "tf_efficientnet_b0.in1k",
    "test_nfnet.r160_in1k",
    "test_vit.r160_in1k",
)
ALLOWED_FOR_OTHER_BACKBONES = 0.005
SCANS_A_CLASS = 8


def check_starter(name: str, device: torch.device) -> str:
    try:
        return compare_with_reference(SavedModel.open(name), device, LARGEST_CHANGE, with_overlay=True)
    except WeightsNeeded:
        return "skipped, since its ImageNet weights have not been downloaded."


def check_backbone(name: str, device: torch.device, scratch: Path) -> str:
    torch.manual_seed(0)
    card = Card(name=name, network=CnnSpec(backbone=name, view="retina", input_size=112), classes=[*DEFAULT_CLASSES])
    network = build_network(card.network, card.outputs)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1  # without statistics from real input, a random network answers all scans alike
    with torch.no_grad():
        network.train()(as_input(torch.from_numpy(probe_scans(card.network.framing))))
    model = save_model(scratch / name, network, load_gate(None), card)
    return compare_with_reference(model, device, ALLOWED_FOR_OTHER_BACKBONES)


def compare_with_reference(model: SavedModel, device: torch.device, allowed: float, with_overlay: bool = False) -> str:
    """Raise `Mismatch` unless the default answers on the device are those of the reference on the CPU."""
    pixels = np.stack([model.card.network.framing.framed(scan) for scan in drawn_scans()])
    reference = Engine(model, "cpu", exact=True)
    expected, reference_rate = _timed_predictions(reference, model.card, pixels)
    with closing(Engine(model, str(device))) as engine:
        found, rate = _timed_predictions(engine, model.card, pixels)
        if with_overlay:
            overlay_change = np.abs(engine.activation(pixels[0]) - reference.activation(pixels[0])).max()
            require_close("The overlay", overlay_change, LARGEST_CHANGE)
    pairs = list(zip(found, expected, strict=True))
    differing = sum(_choices(one) != _choices(other) for one, other in pairs)
    if differing:
        raise Mismatch(f"On {differing} of {len(pairs)} scans, the class, status or path is not the reference's.")
    change = max(np.abs(one.probabilities - other.probabilities).max() for one, other in pairs)
    require_close("A probability", change, allowed)
    return (
        f"{engine.backend.name}, {rate:,.0f} scans/s (CPU reference {reference_rate:,.0f}); "
        f"same answers, probabilities within {change:.4f}."
    )


@cache
def drawn_scans() -> list[Pixels]:
    """These are not the scans that a backend is proved on."""
    return [synthetic_scan(label, 100 + seed) for seed in range(SCANS_A_CLASS) for label in DEFAULT_CLASSES]


def _timed_predictions(engine: Engine, card: Card, pixels: Pixels) -> tuple[list[Prediction], float]:
    """Return the predictions and the scans a second. The first batch is run once before, to warm up."""
    size = GPU_BATCH if engine.on_gpu else BATCH
    parts = [pixels[start : start + size] for start in range(0, len(pixels), size)]
    engine.run(parts[0])
    start = time.perf_counter()
    answers = list(chain.from_iterable(in_parallel(engine.run, parts)))
    rate = len(pixels) / (time.perf_counter() - start)
    return [prediction_of(answer, card) for answer in answers], rate


def _choices(prediction: Prediction) -> tuple[str, str, str]:
    return prediction.call, prediction.status, prediction.experts
