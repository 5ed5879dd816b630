"""What all networks share: their input and their output."""

from typing import Any, NamedTuple, Self

import timm
import torch
from torch import Tensor, nn


class Output(NamedTuple):
    logits: Tensor  # (scans, classes)
    routes: Tensor | None = None  # routing probabilities, (scans, stages, experts)
    pooled: Tensor | None = None  # what the classifier read


class GreyToRgb(nn.Module):
    """Grey scans in [0, 1] to the normalised three channels that a pretrained backbone expects."""

    mean: Tensor
    std: Tensor

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(config[name]).view(1, 3, 1, 1), persistent=False)

    def forward(self, grey: Tensor) -> Tensor:
        return ((grey - self.mean) / self.std).contiguous(memory_format=torch.channels_last)


class Placed(nn.Module):
    def place(self, device: torch.device) -> Self:
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


class Network(Placed):
    """A classifier built on one of timm's backbones. It takes `as_input` and gives an `Output`."""

    def __init__(self, backbone: str, **options: Any) -> None:
        super().__init__()
        model: Any = timm.create_model(backbone, **options)
        self.backbone = model
        self.to_rgb: nn.Module = GreyToRgb(model.pretrained_cfg)

    def is_borrowed(self, name: str) -> bool:
        """Whether the tensor `name` is ImageNet's, unchanged, and so is left out of the saved model."""
        return False

    def own_state(self) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in self.state_dict().items() if not self.is_borrowed(name)}

    def borrowed_state(self) -> dict[str, Tensor]:
        return {
            name: tensor
            for name, tensor in self.backbone.state_dict(prefix="backbone.").items()
            if self.is_borrowed(name)
        }

    def feature_maps(self, grey: Tensor) -> list[Tensor]:
        """What the classifier sees before it is averaged over the picture."""
        return [self.backbone.forward_features(self.to_rgb(grey))]

    def classify(self, pooled: Tensor) -> Tensor:
        """Logits from the means of `feature_maps`, side by side."""
        return self.backbone.forward_head(pooled[:, :, None, None])

    def tolerant_layers(self) -> list[nn.Module]:
        """Layers whose convolutions may run in low precision. None of those may get negative input."""
        return []


def as_input(pixels: Tensor) -> Tensor:
    """Bytes (scans, height, width) to what every network takes: (scans, 1, height, width) in [0, 1]."""
    return pixels.unsqueeze(1).float() / 255
