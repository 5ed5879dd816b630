"""This module turns a timm network that was trained elsewhere into a saved model."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import timm
import torch
from pydantic import ValidationError
from torch import Tensor

from octreview.cache import Cache
from octreview.errors import UserError, cause_of
from octreview.models.card import Calibration, Card, TimmSpec
from octreview.models.cnn import ImportedNetwork
from octreview.models.saved import GATE_FILE, WEIGHTS_FILE, SavedModel, save_card
from octreview.models.seen import with_training_scans
from octreview.models.timm_config import (
    Description,
    TimmConfig,
    class_names,
    preprocessing_of,
    read_config,
    weights_file,
)
from octreview.models.weights import load_gate, read_tensors, write_tensors
from octreview.scans.folder import ScanFolder
from octreview.scans.near_duplicates import fingerprints_of
from octreview.support.parallel import Progress, no_progress
from octreview.support.storage import filling, is_in_use

# Data parallelism, compiling, Lightning and transformers each put one of these before the name of every tensor.
WRAPPERS = ("module.", "_orig_mod.", "model.", "timm_model.", "backbone.", "net.")
ALLOWED_DIFFERENCE = 1e-4  # between our logits and those of timm's own forward pass
# The starter's gate is less sure of a picture that is not framed as it learned, so it is asked less than even odds.
FAMILIAR_ABOVE = -1
IMPORTED = "Trained elsewhere, and imported."
UNKNOWN_SCANS = "Its training scans were not named, so none is left out of its figures as seen."
UNCALIBRATED = "Its probabilities are the network's own, without calibration."


def import_network(
    source: Path,
    out: Path,
    description: Description,
    name: str = "",
    training_folder: ScanFolder | None = None,
    progress: Progress = no_progress,
) -> SavedModel:
    """Save the network in the new folder `out`. Nothing is written unless its weights fit and it runs."""
    if is_in_use(out):
        raise UserError(f"{out} is already in use. Choose a new folder for this model.")
    weights = weights_file(source)
    config = read_config(weights)
    backbone = _backbone(description, config)
    classes = class_names(description, config)
    tensors = _unwrapped(read_tensors(weights))
    spec = _spec(backbone, description, config, tensors, classes)
    network = _loaded_network(spec, len(classes), tensors, weights)
    card = Card(
        name=name or out.absolute().name,
        network=spec,
        classes=classes,
        trained_on=f"{IMPORTED} {describe_preprocessing(spec)}",
        limits=UNCALIBRATED if training_folder else f"{UNKNOWN_SCANS} {UNCALIBRATED}",
        calibration=Calibration(familiar_above=FAMILIAR_ABOVE),
    )
    if training_folder:
        card = _with_scans_of(card, training_folder, progress)
    progress("Saving the model", 0, 0)  # the last chance to cancel
    with filling(out) as draft:
        # Unlike `save_model`, this keeps every digit of the weights.
        write_tensors(draft / WEIGHTS_FILE, network.state_dict())
        write_tensors(draft / GATE_FILE, load_gate(None).state_dict())
        return SavedModel(out, save_card(draft, card).card)


def describe_preprocessing(spec: TimmSpec) -> str:
    mean, std = (", ".join(f"{value:g}" for value in values) for values in (spec.mean, spec.std))
    return (
        f"It is timm's {spec.architecture} at {spec.input_height}×{spec.input_size} pixels, with "
        f"{spec.interpolation} resizing, crop mode {spec.crop_mode} at {spec.crop_pct:g}, mean {mean} and std {std}."
    )


def _backbone(description: Description, config: TimmConfig) -> str:
    """Return the architecture, with the tag of the published weights whose preprocessing is the default."""
    architecture, _, tag = (description.architecture or config.architecture).partition(".")
    if not architecture:
        raise UserError("No config.json beside the weights names their architecture. Name it, such as resnet50.")
    if not timm.is_model(architecture):
        raise UserError(f"timm has no network {architecture}. A name looks like resnet50 or convnext_tiny.")
    if tag and f"{architecture}.{tag}" not in timm.list_pretrained():
        raise UserError(f"timm has no weights {architecture}.{tag}. Give the architecture alone, as {architecture}.")
    tag = tag or _usual_config(architecture).get("tag", "")
    return f"{architecture}.{tag}" if tag else architecture


def _usual_config(backbone: str) -> dict[str, Any]:
    return (timm.get_pretrained_cfg(backbone) or timm.models.PretrainedCfg()).to_dict()


def _unwrapped(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    while tensors:
        wrapper = next((prefix for prefix in WRAPPERS if all(name.startswith(prefix) for name in tensors)), "")
        if not wrapper:
            break
        tensors = {name.removeprefix(wrapper): tensor for name, tensor in tensors.items()}
    return tensors


def _spec(
    backbone: str, description: Description, config: TimmConfig, tensors: Mapping[str, Tensor], classes: Sequence[str]
) -> TimmSpec:
    usual = _usual_config(backbone)
    settings = preprocessing_of(description, config, usual)
    arguments = dict(config.arguments or {})
    for implied in ("in_chans", "img_size", "num_classes"):  # the weights, the input size and the classes give these
        arguments.pop(implied, None)
    channels = _channels(tensors, usual)
    try:
        return TimmSpec(
            backbone=backbone,
            arguments=arguments,
            single_logit=_has_single_logit(tensors, usual, len(classes)),
            input_height=settings["input_size"][-2],
            input_size=settings["input_size"][-1],
            mean=_for_each_channel(settings["mean"], channels, "mean"),
            std=_for_each_channel(settings["std"], channels, "std"),
            crop_pct=settings["crop_pct"],
            crop_mode=settings["crop_mode"],
            interpolation=settings["interpolation"],
        )
    except (ValidationError, TypeError, IndexError) as error:
        raise UserError(f"This network cannot be imported: {cause_of(error)}.") from error


def _layer_weights(tensors: Mapping[str, Tensor], layers: str | Sequence[str] | None) -> Tensor | None:
    """timm names a network's first and last layers, of which a few networks have two."""
    names = [layers] if isinstance(layers, str) else layers or []
    return next((tensors[f"{name}.weight"] for name in names if f"{name}.weight" in tensors), None)


def _channels(tensors: Mapping[str, Tensor], usual: Mapping[str, Any]) -> int:
    first = _layer_weights(tensors, usual["first_conv"])
    return first.shape[1] if first is not None and first.ndim == 4 else 3


def _has_single_logit(tensors: Mapping[str, Tensor], usual: Mapping[str, Any], classes: int) -> bool:
    last = _layer_weights(tensors, usual["classifier"])
    if last is None or len(last) == classes:
        return False
    if (len(last), classes) != (1, 2):
        raise UserError(f"The network has {len(last):,} outputs, but {classes:,} classes are named.")
    return True


def _for_each_channel(values: Sequence[float], channels: int, what: str) -> list[float]:
    if len(set(values)) == 1:
        return [values[0]] * channels
    if len(values) != channels:
        raise UserError(f"The network reads {channels} channel(s), but the {what} has {len(values)} values. State it.")
    return list(values)


def _loaded_network(spec: TimmSpec, classes: int, tensors: Mapping[str, Tensor], path: Path) -> ImportedNetwork:
    try:
        network = ImportedNetwork(spec, classes).eval()
    except (TypeError, ValueError, AssertionError, RuntimeError, KeyError) as error:
        raise UserError(f"timm cannot build this {spec.architecture}: {cause_of(error)}.") from error
    if misfit := _misfit(network.backbone.state_dict(), tensors):
        raise UserError(f"{path} does not hold the weights of timm's {spec.architecture}: {misfit}.")
    network.backbone.load_state_dict(tensors)
    _check_forward_pass(network, spec)
    return network


def _misfit(expected: Mapping[str, Tensor], found: Mapping[str, Tensor]) -> str:
    """Name the first tensor that is missing, misshapen or left over."""
    for name, tensor in expected.items():
        if name not in found:
            if not name.endswith("num_batches_tracked"):  # it matters only in training, and torch does without
                return f"{name} is missing"
        elif found[name].shape != tensor.shape:
            return f"{name} has the shape {tuple(found[name].shape)} in place of {tuple(tensor.shape)}"
    return next((f"it has no place for {name}" for name in found if name not in expected), "")


@torch.no_grad()
def _check_forward_pass(network: ImportedNetwork, spec: TimmSpec) -> None:
    """We run the features and the head apart, for the embedding. That must be all that the network does."""
    grey = torch.rand(1, 1, *spec.framing.size, generator=torch.Generator().manual_seed(0))
    try:
        expected = network.backbone(network.to_rgb(grey))
        found = network(grey).logits[:, -expected.shape[1] :]
    except (AssertionError, RuntimeError, ValueError, AttributeError) as error:
        raise UserError(f"This {spec.architecture} does not run at that input size: {cause_of(error)}.") from error
    if not expected.isfinite().all():
        raise UserError("The network gives no valid probabilities. Its weights may be damaged.")
    if not torch.allclose(found, expected, rtol=ALLOWED_DIFFERENCE, atol=ALLOWED_DIFFERENCE):
        raise UserError(f"octreview cannot run {spec.architecture} as timm does.")


def _with_scans_of(card: Card, folder: ScanFolder, progress: Progress) -> Card:
    with closing(Cache()) as cache:
        readings = [reading for reading in folder.check(folder.scans(), cache, progress) if not reading.problem]
        scans = [reading.scan for reading in readings]
        fingerprints = fingerprints_of(folder, scans, cache, progress)
    return with_training_scans(card, scans, [reading.digest for reading in readings], fingerprints)
