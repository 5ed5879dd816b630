"""This mixture runs only the expert that a scan has chosen.

It has to read each choice back, which costs nothing on a CPU. A GPU keeps the usual mixture, whose shapes are fixed.
"""

from typing import cast

from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights

from octreview.models.experts import EXPERTS
from octreview.models.moe import LightMoE, MoE, RoutedLinear, RoutedNorm, route


class ChosenExpertMixture(nn.Module):
    """It replaces a trained Top-1 `LightMoE`, and adds to its input in place."""

    def __init__(self, mixture: LightMoE) -> None:
        super().__init__()
        self.router = mixture.router
        self._earlier_stages = mixture.earlier_stages
        self.experts = nn.ModuleList(_fused_expert(mixture, index) for index in range(EXPERTS))

    def forward(self, x: Tensor, earlier: list[Tensor]) -> tuple[Tensor, Tensor]:
        probabilities = route(self.router, x, earlier[: self._earlier_stages])
        for scan, index in zip(x.split(1), probabilities.argmax(1).tolist(), strict=True):
            scan.add_(self.experts[index](scan))
        return x, probabilities


def run_only_chosen_experts(network: MoE) -> None:
    for name, mixture in list(network.named_modules()):
        if isinstance(mixture, LightMoE):
            network.set_submodule(name, ChosenExpertMixture(mixture))


def _fused_expert(mixture: LightMoE, index: int) -> nn.Sequential:
    depthwise = cast(nn.Conv2d, mixture.filters[index])
    return nn.Sequential(
        _with_norm(_pointwise(mixture.reduce, index), mixture.reduce_norm, index),
        nn.ReLU(inplace=True),
        _with_norm(depthwise, mixture.filter_norm, index),
        nn.ReLU(inplace=True),
        _with_norm(_pointwise(mixture.restore, index), mixture.restore_norm, index),
    )


def _pointwise(linear: RoutedLinear, index: int) -> nn.Conv2d:
    inputs, outputs = linear.weight[index].shape
    conv = nn.Conv2d(inputs, outputs, 1, bias=False, device="meta")  # which draws no random weights
    conv.weight = nn.Parameter(linear.weight[index].T[:, :, None, None], requires_grad=False)
    return conv


def _with_norm(conv: nn.Conv2d, norm: RoutedNorm, index: int) -> nn.Conv2d:
    conv.weight, conv.bias = fuse_conv_bn_weights(
        conv.weight,
        None,
        norm.running_mean[index],
        norm.running_var[index],
        norm.eps,
        norm.weight[index],
        norm.bias[index],
    )
    return conv
