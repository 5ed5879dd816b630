"""Holds what the scripts share that train the networks which `octreview.imaging.convolution` runs."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.numpy import save_file
from torch import nn
from torch.nn.utils import fuse_conv_bn_weights

from octreview.imaging.text_detector import Layer

WARM_UP_STEPS = 100


class Block(nn.Module):
    """A convolution with batch norm and ReLU. Its weight is kept as a matrix, which is all that Muon takes."""

    def __init__(self, channels_in: int, layer: Layer) -> None:
        super().__init__()
        self.layer = layer
        inputs = layer.kernel**2 * channels_in
        self.matrix = nn.Parameter(torch.randn(layer.channels, inputs) / inputs**0.5)
        self.norm = nn.BatchNorm2d(layer.channels)

    @property
    def weight(self) -> torch.Tensor:
        return self.matrix.view(self.layer.channels, self.layer.kernel, self.layer.kernel, -1).permute(0, 3, 1, 2)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        convolved = nn.functional.conv2d(features, self.weight, None, self.layer.stride, self.layer.kernel // 2)
        return self.norm(convolved).relu_()

    def fused(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns the weight and bias of one convolution that does the batch norm's work too."""
        norm = self.norm
        return fuse_conv_bn_weights(
            self.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )


class Optimizer:
    """Muon for the matrices and AdamW for the rest, at a learning rate that falls to 0."""

    def __init__(self, network: nn.Module, steps: int, learning_rate: float) -> None:
        self.network = network
        self.steps = steps
        self.learning_rate = learning_rate
        matrices = [parameter for parameter in network.parameters() if parameter.ndim == 2]
        others = [parameter for parameter in network.parameters() if parameter.ndim != 2]
        self.optimizers = (
            torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0),
        )

    def step(self, loss: torch.Tensor, step: int) -> None:
        self.network.zero_grad()
        loss.backward()
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = self.learning_rate * min(
                (step + 1) / WARM_UP_STEPS, 1 - step / self.steps
            )
            optimizer.step()


def save_layers(layers: Mapping[str, nn.Module], path: Path, credit: str) -> None:
    """Writes the weights as the NumPy networks read them: with batch norms fused, and channels last."""
    weights = {}
    for name, layer in layers.items():
        weight, bias = layer.fused() if isinstance(layer, Block) else (layer.weight, layer.bias)
        weights[f"{name}.weight"] = weight.detach().permute(2, 3, 1, 0).half().contiguous().numpy()
        weights[f"{name}.bias"] = bias.detach().half().numpy()
    save_file(weights, path, metadata={"credit": credit})


def files_in(folders: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return sorted(path for folder in folders for path in folder.rglob("*") if path.suffix.lower() in suffixes)
