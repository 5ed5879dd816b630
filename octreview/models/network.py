"""All networks take their input and give their output in the forms that are defined here."""

import copy
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Channels-last is faster, but its kernels are less sound: in torch 2.14 the gradient of a strided 1×1 convolution with
# under 16 input channels, which RepVGG has, overwrites memory. So only these backbones, which have been tried, use it.
CHANNELS_LAST_BACKBONES = re.compile(
    r"(resnet(18|34|50|101|152)|densenet\d+|efficientnet_b0|mobilenetv3_small_100|vgg(16|19)|inception_v3|legacy_xception)\b"
)


class Output(NamedTuple):
    logits: Tensor  # (scans, classes)
    routes: Tensor | None  # routing probabilities, (scans, stages, experts)
    pooled: Tensor  # what the classifier read


class GreyToRgb(nn.Module):
    """Grey scans in [0, 1] become the normalised channels that a backbone expects, at any `size` it needs."""

    mean: Tensor
    std: Tensor

    def __init__(self, config: dict[str, Any], size: tuple[int, int] | None, layout: torch.memory_format) -> None:
        super().__init__()
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(config[name]).view(1, -1, 1, 1), persistent=False)
        self._size = size
        self._layout = layout

    def forward(self, grey: Tensor) -> Tensor:
        if self._size and grey.shape[2:] != self._size:
            grey = F.interpolate(grey, self._size, mode="bilinear")
        return ((grey - self.mean) / self.std).contiguous(memory_format=self._layout)


class PlaceableModule(nn.Module):
    """This is a module that can be copied to the CPU, and placed on a device in its fastest memory layout."""

    layout = torch.channels_last

    def cpu_copy(self) -> Self:
        """Unlike a deep copy that is then moved, this takes no memory on a GPU."""
        copies: dict[int, Tensor] = {id(buffer): buffer.to("cpu", copy=True) for buffer in self.buffers()}
        for parameter in self.parameters():
            copies[id(parameter)] = nn.Parameter(parameter.detach().to("cpu", copy=True), parameter.requires_grad)
        return copy.deepcopy(self, copies)

    def place(self, device: torch.device) -> Self:
        return self.to(device, memory_format=self.layout)  # type: ignore[call-overload]


class Network(PlaceableModule):
    """This is a classifier built on a backbone of timm's kind. It takes `as_input` and gives an `Output`."""

    def __init__(self, backbone: Any, input_sizes: Sequence[tuple[int, int]]) -> None:
        super().__init__()
        self.backbone = backbone
        config = backbone.pretrained_cfg
        if not CHANNELS_LAST_BACKBONES.match(config["architecture"]):
            self.layout = torch.contiguous_format
        self.to_rgb: nn.Module = GreyToRgb(config, _required_size(backbone, input_sizes), self.layout)

    def is_borrowed(self, name: str) -> bool:
        """Tell whether the tensor `name` is ImageNet's, unchanged, and so is left out of the saved model."""
        return False

    def own_state(self) -> dict[str, Tensor]:
        """Return the tensors that a saved model stores."""
        return {name: tensor for name, tensor in self.state_dict().items() if not self.is_borrowed(name)}

    def borrowed_state(self) -> dict[str, Tensor]:
        """Return the tensors that come from the ImageNet weights each time that the model is loaded."""
        return {
            name: tensor
            for name, tensor in self.backbone.state_dict(prefix="backbone.").items()
            if self.is_borrowed(name)
        }

    def feature_maps(self, grey: Tensor) -> list[Tensor]:
        """Return what the classifier sees before `average` is taken of it."""
        return [self.channels_first(self.backbone.forward_features(self.to_rgb(grey)))]

    def channels_first(self, features: Tensor | list[Tensor]) -> Tensor:
        """Arrange a backbone's features as (scans, channels, height, width), or as (scans, channels, tokens)."""
        if isinstance(features, list):  # CoaT and CrossViT have branches of different sizes, which become one token
            return torch.cat([average(self.channels_first(branch)) for branch in features], 1)[:, :, None]
        if features.ndim == 3:
            return features.transpose(1, 2)
        return features.permute(0, 3, 1, 2) if self._has_channels_last else features

    def classify(self, pooled: Tensor) -> Tensor:
        """Return the logits for the averages of `feature_maps`, side by side."""
        if self._has_channels_last:
            return self.backbone.forward_head(pooled[:, None, None, :])
        return self.backbone.forward_head(pooled[:, :, None, None])

    @property
    def _has_channels_last(self) -> bool:
        return getattr(self.backbone, "output_fmt", "") == "NHWC"

    def low_precision_layers(self) -> list[nn.Module]:
        """Return the layers whose convolutions may run in low precision. None of those may get negative input."""
        return []

    def low_precision_convolutions(self) -> dict[str, nn.Conv2d]:
        inside = {module for layer in self.low_precision_layers() for module in layer.modules()}
        return {
            name: module for name, module in self.named_modules() if module in inside and isinstance(module, nn.Conv2d)
        }


def timm_backbone(name: str, **options: Any) -> nn.Module:
    import timm  # which takes as long to import as torch

    return timm.create_model(name, **options)


@torch.no_grad()
def _required_size(backbone: Any, input_sizes: Sequence[tuple[int, int]]) -> tuple[int, int] | None:
    """Most transformers have learned an embedding for each position, and take only their own size. Return that size,
    unless the backbone takes all of `input_sizes`. timm marks some as fixed that are not, so they are tried."""
    if not backbone.pretrained_cfg.get("fixed_input_size"):
        return None
    try:
        for size in input_sizes:
            backbone.eval().forward_features(torch.zeros(1, 3, *size))
    except (AssertionError, RuntimeError, ValueError, IndexError):
        return tuple(backbone.pretrained_cfg["input_size"][1:])
    finally:
        backbone.train()
    return None


def average(feature_map: Tensor) -> Tensor:
    """Average over all positions or tokens."""
    return feature_map.mean(tuple(range(2, feature_map.ndim)))


def as_input(pixels: Tensor) -> Tensor:
    """Turn bytes (scans, height, width) into what every network takes: (scans, 1, height, width) in [0, 1]."""
    return pixels.unsqueeze(1).float() / 255


def split_other(logits: Tensor, other_output: int | None) -> tuple[Tensor, Tensor]:
    """Return the classes' logits, and the probability of another disease in a last axis of one value or of none."""
    if other_output is None:
        return logits, logits[..., :0]
    of_classes = torch.cat([logits[..., :other_output], logits[..., other_output + 1 :]], -1)
    return of_classes, logits.softmax(-1)[..., other_output, None]
