"""This module builds networks, and moves their weights to and from safetensors files."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from octreview.errors import UserError, cause_of
from octreview.models.card import Card, CascadeSpec, MoESpec, SegmenterSpec, Spec, TimmSpec
from octreview.models.cascade import Cascade
from octreview.models.cnn import Cnn, ImportedNetwork
from octreview.models.gate import Gate
from octreview.models.moe import MoE
from octreview.models.network import Network
from octreview.models.pretrained import find_weights
from octreview.models.saved import GATE_FILE, STARTERS, WEIGHTS_FILE, SavedModel, save_card
from octreview.models.segmenter import Segmenter
from octreview.support.storage import replacing

LARGEST_IN_FP32 = 4096  # values in a saved tensor
LARGEST_IN_FP16 = 30_000  # in a model that is saved in 8 bits
SCALE_SUFFIX = ".8-bit scale"


def check_backbone(name: str) -> None:
    if name == MoESpec.backbone:  # which needs no timm
        return
    from timm import list_pretrained

    if name not in list_pretrained():
        raise UserError(f"timm has no pretrained network {name}. A name looks like densenet121.tv_in1k.")


def build_network(spec: Spec, classes: list[str]) -> Network:
    if isinstance(spec, TimmSpec):
        return ImportedNetwork(spec, len(classes))
    check_backbone(spec.backbone)
    if isinstance(spec, MoESpec):
        return MoE(spec, len(classes))
    if isinstance(spec, CascadeSpec):
        return Cascade(spec, classes)
    if isinstance(spec, SegmenterSpec):
        return Segmenter(spec)
    return Cnn(spec, len(classes))


def save_model(folder: Path, network: Network, gate: Gate | None, card: Card, bits: int = 16) -> SavedModel:
    files = {WEIGHTS_FILE: _in_8_bits(network.own_state()) if bits == 8 else network.own_state()}
    if gate:
        files[GATE_FILE] = gate.state_dict()
    for file, tensors in files.items():
        write_tensors(folder / file, {name: _compact(tensor) for name, tensor in tensors.items()})
    return save_card(folder, card)


def _in_8_bits(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Each large tensor becomes integers, with a scale for each of its output channels."""
    stored = dict(tensors)
    for name, tensor in tensors.items():
        if tensor.is_floating_point() and tensor.ndim > 1 and tensor.numel() > LARGEST_IN_FP16:
            scale = tensor.abs().amax(tuple(range(1, tensor.ndim)), keepdim=True).clamp(min=1e-12) / 127
            stored[name] = (tensor / scale).round().to(torch.int8)
            stored[name + SCALE_SUFFIX] = scale.flatten()
    return stored


def _from_8_bits(stored: Mapping[str, Tensor]) -> dict[str, Tensor]:
    tensors = {name: tensor for name, tensor in stored.items() if not name.endswith(SCALE_SUFFIX)}
    for name, tensor in tensors.items():
        if name + SCALE_SUFFIX in stored:
            tensors[name] = (tensor.flatten(1) * stored[name + SCALE_SUFFIX][:, None]).view(tensor.shape)
    return tensors


def _compact(tensor: Tensor) -> Tensor:
    """FP16 halves the file. Vectors and small tensors keep FP32, because variances can lie outside FP16's range."""
    if tensor.is_floating_point() and tensor.ndim > 1 and tensor.numel() > LARGEST_IN_FP32:
        return tensor.half()
    return tensor


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    stored, storages = {}, set()
    for name, tensor in tensors.items():
        stored[name] = tensor.cpu().contiguous()
        if stored[name].untyped_storage().data_ptr() in storages:  # safetensors refuses tied weights
            stored[name] = stored[name].clone()
        storages.add(stored[name].untyped_storage().data_ptr())
    with replacing(path) as draft:
        draft.write_bytes(save(stored))


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return load(path.read_bytes())
    except (OSError, SafetensorError) as error:
        raise UserError(f"Cannot read the weights in {path}: {cause_of(error)}.") from error


def digest_of(tensors: Mapping[str, Tensor]) -> str:
    """Hash the values alone, so that the digest outlives a change of file format or metadata."""
    digest = hashlib.sha256()
    for _, tensor in sorted(tensors.items()):
        if tensor.is_floating_point():
            digest.update(tensor.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()


def borrowed_digest(network: Network) -> str:
    borrowed = network.borrowed_state()
    return digest_of(borrowed) if borrowed else ""


def load_network(model: SavedModel) -> Network:
    """Return the model's network in FP32 on the CPU, ready to predict."""
    card = model.card
    tensors = read_tensors(model.folder / WEIGHTS_FILE)
    model.check_files()
    tensors = _from_8_bits(tensors)
    network = build_network(card.network, card.outputs)
    if card.borrowed_digest:
        _load_borrowed(network, card)
        tensors = network.borrowed_state() | tensors
    try:
        network.load_state_dict(tensors)
    except Exception as error:  # skops has its own errors for a scikit-learn head that it cannot or will not load
        raise UserError(
            f"The weights in {model.folder} do not fit the network that its card describes: {cause_of(error)}"
        ) from error
    return network.eval().requires_grad_(False)


def _load_borrowed(network: Network, card: Card) -> None:
    path = find_weights(card.network.backbone)
    load_backbone(network.backbone, path)
    if borrowed_digest(network) != card.borrowed_digest:
        raise UserError(f"{path} is not the {card.network.backbone} that the model {card.name} was built on.")


def load_gate(model: SavedModel | None) -> Gate:
    """Return the model's gate, or without a model the first starter's."""
    gate = Gate()
    path = (model or SavedModel.open(STARTERS[0])).gate_file
    try:
        gate.load_state_dict(read_tensors(path))
    except RuntimeError as error:
        raise UserError(f"{path} holds the weights of another network.") from error
    return gate.eval().requires_grad_(False)


def classifier_prefixes(backbone: Any) -> tuple[str, ...]:
    """Return how the names of the classifier's tensors begin. A distilled transformer has two classifiers."""
    names = backbone.pretrained_cfg["classifier"]
    return (f"{names}.",) if isinstance(names, str) else tuple(f"{name}." for name in names)


def load_backbone(backbone: nn.Module, path: Path) -> None:
    """Fill everything but the classifier, whose classes are ImageNet's."""
    classifier = classifier_prefixes(backbone)
    tensors = {name: tensor for name, tensor in read_tensors(path).items() if not name.startswith(classifier)}
    try:
        missing = backbone.load_state_dict(tensors, strict=False).missing_keys
    except RuntimeError as error:
        raise UserError(f"{path} holds the weights of another network.") from error
    if any(not name.startswith(classifier) for name in missing):
        raise UserError(f"{path} holds the weights of another network.")
