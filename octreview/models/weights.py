"""Building networks, and moving their weights to and from safetensors files."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from octreview.errors import UserError, cause_of
from octreview.models.card import Card, MoESpec
from octreview.models.moe import MoE
from octreview.models.network import Network
from octreview.models.saved import CARD_FILE, WEIGHTS_FILE, SavedModel
from octreview.storage import replacing, write_text


def build_network(spec: MoESpec, classes: list[str]) -> Network:
    return MoE(len(classes), spec.standardise_routers)


def save_model(folder: Path, network: nn.Module, card: Card) -> SavedModel:
    tensors = {name: _compact(tensor) for name, tensor in network.state_dict().items()}
    with replacing(folder / WEIGHTS_FILE) as draft:
        draft.write_bytes(save(tensors))
    return save_card(folder, card)


def save_card(folder: Path, card: Card) -> SavedModel:
    write_text(folder / CARD_FILE, card.model_dump_json(indent=1) + "\n")
    return SavedModel(folder, card)


def _compact(tensor: Tensor) -> Tensor:
    """FP16 halves the file. Small tensors keep FP32, because variances can lie outside FP16's range."""
    large = tensor.is_floating_point() and tensor.numel() > 4096
    return tensor.detach().to("cpu", torch.float16 if large else tensor.dtype).contiguous()


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return load(path.read_bytes())
    except (OSError, SafetensorError) as error:
        raise UserError(f"Cannot read the weights in {path}: {cause_of(error)}.") from error


def load_network(model: SavedModel) -> Network:
    """The model's network in FP32 on the CPU, ready to predict."""
    network = build_network(model.card.network, model.card.classes)
    try:
        network.load_state_dict(read_tensors(model.folder / WEIGHTS_FILE))
    except RuntimeError as error:
        raise UserError(f"The weights in {model.folder} do not fit the network that its card describes.") from error
    return network.eval().requires_grad_(False)


def load_backbone(backbone: nn.Module, path: Path) -> None:
    """Fill everything but the classifier, whose classes are ImageNet's."""
    classifier = f"{backbone.pretrained_cfg['classifier']}."  # type: ignore[index]
    tensors = {name: tensor for name, tensor in read_tensors(path).items() if not name.startswith(classifier)}
    try:
        missing = backbone.load_state_dict(tensors, strict=False).missing_keys
    except RuntimeError as error:
        raise UserError(f"{path} holds the weights of another network.") from error
    if any(not name.startswith(classifier) for name in missing):
        raise UserError(f"{path} holds the weights of another network.")
