"""LightP3R-MoE is a ResNet18 with three Top-1 mixtures of light experts.

Each scan picks its expert's weights by a one-hot matrix product, instead of each expert picking its scans.
Shapes therefore never depend on the routing and nothing is read back to the host, so a step can be captured
as a CUDA graph.
"""

from typing import Any

import torch
from torch import Tensor, nn

from octreview.models.card import MoESpec
from octreview.models.experts import EXPERTS, STAGE_CHANNELS
from octreview.models.network import Network, Output
from octreview.models.resnet import ResNet18

REDUCTION = 8
ROUTER_WIDTH = 128


class RoutedLinear(nn.Module):
    """It holds a 1×1 convolution for each expert, and takes (scans, positions, channels)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # as nn.Conv2d starts
        self.weight = nn.Parameter(torch.empty(EXPERTS, inputs, outputs).uniform_(-bound, bound))

    def forward(self, x: Tensor, chosen: Tensor) -> Tensor:
        """`chosen` is one-hot, as (scans, experts)."""
        weight_by_scan = (chosen @ self.weight.flatten(1)).view(-1, *self.weight.shape[1:])
        return x @ weight_by_scan


class RoutedNorm(nn.Module):
    """It holds a batch normalisation for each expert, over only the scans that are routed to that expert."""

    momentum = 0.1  # this and eps are nn.BatchNorm2d's
    eps = 1e-5
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(EXPERTS, channels))
        self.bias = nn.Parameter(torch.zeros(EXPERTS, channels))
        self.register_buffer("running_mean", torch.zeros(EXPERTS, channels))
        self.register_buffer("running_var", torch.ones(EXPERTS, channels))

    def forward(self, x: Tensor, chosen: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            if self.training:
                mean, var = self._batch_statistics(x, chosen)
            else:
                mean, var = self.running_mean, self.running_var
            scale = self.weight * (var + self.eps).rsqrt()
            shift = self.bias - mean * scale
            return torch.addcmul((chosen @ shift)[:, None], x, (chosen @ scale)[:, None])

    def _batch_statistics(self, x: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
        """Return each expert's mean and variance in this batch, and update the running ones."""
        x = x.to(chosen.dtype)
        scan_mean = x.mean(1)
        scan_var = (x - scan_mean[:, None]).square().mean(1)
        scans = chosen.sum(0)[:, None]  # how many each expert has
        shares = chosen.T / scans.clamp(min=1)
        mean = shares @ scan_mean
        var = shares @ (scan_var + (scan_mean - chosen @ mean).square())
        with torch.no_grad():
            values = scans * x.shape[1]
            # An expert with no scan keeps its statistics. An `if` would have to read the counts back from the GPU.
            step = self.momentum * (scans > 0).to(x.dtype)
            self.running_mean.lerp_(mean, step)
            self.running_var.lerp_(var * values / (values - 1).clamp(min=1), step)
        return mean, var


class LightMoE(nn.Module):
    """This is one mixture: a router, and experts that each narrow the channels, filter them and restore them."""

    def __init__(self, channels: int, earlier_stages: int, spec: MoESpec) -> None:
        super().__init__()
        self._top_k = spec.top_k
        self.earlier_stages = earlier_stages if spec.progressive else 0
        inputs = channels + EXPERTS * self.earlier_stages
        narrow = channels // REDUCTION
        self.router = nn.Sequential(
            nn.BatchNorm1d(inputs, affine=False) if spec.standardise_routers else nn.Identity(),
            nn.Linear(inputs, ROUTER_WIDTH),
            nn.ReLU(),
            nn.Linear(ROUTER_WIDTH, EXPERTS),
        )
        self.reduce = RoutedLinear(channels, narrow)
        self.reduce_norm = RoutedNorm(narrow)
        self.filters = nn.ModuleList(
            nn.Conv2d(narrow, narrow, size, padding=size // 2 * dilation, dilation=dilation, groups=narrow, bias=False)
            for size, dilation in spec.kernels
        )
        self.filter_norm = RoutedNorm(narrow)
        self.restore = RoutedLinear(narrow, channels)
        self.restore_norm = RoutedNorm(channels)

    def forward(self, x: Tensor, earlier: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the features with the chosen expert's output added, and the routing probabilities."""
        probabilities = route(self.router, x, earlier[: self.earlier_stages])
        if self._top_k == 1:
            return self._add_best_expert(x, probabilities), probabilities
        return self._add_top_experts(x, probabilities), probabilities

    def _add_best_expert(self, x: Tensor, probabilities: Tensor) -> Tensor:
        top, index = probabilities.max(1)
        straight_through = 1 + (top - top.detach())  # 1 going forward; carries the loss to the router going back
        return torch.addcmul(x, self._run_experts(x, index), straight_through[:, None, None, None])

    def _add_top_experts(self, x: Tensor, probabilities: Tensor) -> Tensor:
        top, index = probabilities.topk(self._top_k)
        # A scan goes through once for each of its experts, so it counts in the batch statistics of both.
        repeated = torch.cat([x] * self._top_k)
        outputs = self._run_experts(repeated, index.T.flatten()).unflatten(0, (self._top_k, -1))
        weights = (top / top.sum(1, keepdim=True)).T
        return x + (outputs * weights[:, :, None, None, None]).sum(0)

    def _run_experts(self, x: Tensor, index: Tensor) -> Tensor:
        """Send each scan through the expert that `index` names for it."""
        chosen = self.reduce.weight.new_zeros(x.shape[0], EXPERTS).scatter(1, index[:, None], 1.0)
        reduced = self.reduce(_positions(x), chosen)
        reduced = self.reduce_norm(reduced, chosen).relu()
        filtered = self._filter(_grid(reduced, like=x), chosen)
        filtered = self.filter_norm(_positions(filtered), chosen).relu()
        restored = self.restore_norm(self.restore(filtered, chosen), chosen)
        return _grid(restored, like=x)

    def _filter(self, narrow: Tensor, chosen: Tensor) -> Any:
        # On a CPU, torch 2.14 gives a wrong bfloat16 weight gradient for the dilated filters. FP32 is faster there too.
        with torch.autocast("cpu", enabled=False):
            return sum(conv(narrow) * chosen[:, expert, None, None, None] for expert, conv in enumerate(self.filters))


def route(router: nn.Module, x: Tensor, earlier: list[Tensor]) -> Tensor:
    """Return each expert's probability, from the mean of the features and the earlier stages' probabilities."""
    # A rounding error here would choose another expert, so routers never run in low precision.
    with torch.autocast(x.device.type, enabled=False):
        pooled = _positions(x).mean(1, dtype=next(router.parameters()).dtype)
        return router(torch.cat([pooled, *earlier], 1)).softmax(1)


def _positions(grid: Tensor) -> Tensor:
    """Turn (scans, channels, height, width) into (scans, positions, channels)."""
    return grid.permute(0, 2, 3, 1).flatten(1, 2)


def _grid(positions: Tensor, like: Tensor) -> Tensor:
    """Undo `_positions`."""
    return positions.unflatten(1, like.shape[2:]).permute(0, 3, 1, 2)


class MoE(Network):
    def __init__(self, spec: MoESpec, classes: int) -> None:
        super().__init__(ResNet18(classes), [spec.framing.size])
        self.spec = spec
        self.mixtures = nn.ModuleList(LightMoE(channels, stage, spec) for stage, channels in enumerate(STAGE_CHANNELS))

    def forward(self, grey: Tensor) -> Output:
        features, routes = self._route(grey)
        pooled = features.mean((2, 3))
        return Output(self.classify(pooled), routes, pooled)

    def classify(self, pooled: Tensor) -> Tensor:
        return self.backbone.fc(pooled)

    def feature_maps(self, grey: Tensor) -> list[Tensor]:
        features, _ = self._route(grey)
        return [features]

    def _route(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last feature map, and the routing probabilities as (scans, stages, experts)."""
        resnet = self.backbone
        # ReLU commutes with the maximum, and has a quarter of the values to look at after it.
        x = resnet.maxpool(resnet.bn1(resnet.conv1(self.to_rgb(grey)))).relu_()
        x, first = self.mixtures[0](resnet.layer1(x), [])
        x, second = self.mixtures[1](resnet.layer2(x), [first])
        x, third = self.mixtures[2](resnet.layer4(resnet.layer3(x)), [first, second])
        return x, torch.stack([first, second, third], 1)

    def low_precision_layers(self) -> list[nn.Module]:
        """Only what follows the second router may be rounded.

        The first two routers are often nearly tied, so rounding would move paths. A mixture's output can be negative,
        which rules out the convolutions that read it directly.
        """
        return [self.backbone.layer3[0].conv2, self.backbone.layer3[1], self.backbone.layer4]
