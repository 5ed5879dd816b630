"""A backend is one way to run a network on one device."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Literal, TypeVar

import torch

from octreview.inference.backends.chosen_expert import run_only_chosen_experts
from octreview.inference.backends.direct_conv import call_onednn_directly
from octreview.inference.backends.fusion import fuse_layers
from octreview.inference.backends.low_precision import HalfConv, Int8Conv
from octreview.inference.backends.winograd import use_winograd, with_winograd
from octreview.inference.devices import has_onednn
from octreview.models.moe import MoE
from octreview.models.network import Network

AnyNetwork = TypeVar("AnyNetwork", bound=Network)
Precision = Literal["FP32", "FP16", "bfloat16", "int8"]


@dataclass(frozen=True)
class Backend:
    """With only a device given, this is the reference: the network as it was written, in FP32."""

    device: torch.device
    precision: Precision = "FP32"
    fused: bool = False
    winograd: bool = False
    cuda_graphs: bool = False

    @property
    def is_reference(self) -> bool:
        return self == Backend(self.device)

    @property
    def name(self) -> str:
        if self.is_reference:
            return "FP32 reference"
        features = {"fused layers": self.fused, "Winograd": self.winograd, "CUDA graphs": self.cuda_graphs}
        used = [name for name, is_used in features.items() if is_used]
        if not used:
            return self.precision
        return f"{self.precision} with {' and '.join(used)}"

    def copy_for_prediction(self, network: AnyNetwork) -> AnyNetwork:
        """Return a copy of the network on this backend. It is rewritten on the CPU, and only then moved."""
        network = network.cpu_copy().eval().requires_grad_(False)
        if self.fused:
            fuse_layers(network)
        if self.precision != "FP32":
            self._lower_precision(network)
        if self.winograd:
            use_winograd(network)
        if self.fused and self.device.type == "cpu":
            _rewrite_for_cpu(network)
        return network.place(self.device)

    @contextmanager
    def training_pass(self, network: Network) -> Iterator[None]:
        """Within this, a forward pass of the network runs on this backend, and so will its backward pass."""
        # A CUDA graph cannot hold autocast's cache of converted weights.
        autocast = torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.precision == "bfloat16", cache_enabled=False
        )
        convolutions = with_winograd(network) if self.winograd else nullcontext()
        with autocast, convolutions:
            yield

    def _lower_precision(self, network: Network) -> None:
        for name, conv in network.low_precision_convolutions().items():
            if self.precision == "int8":
                network.set_submodule(name, Int8Conv(conv))
            else:
                network.set_submodule(name, HalfConv(conv))


def _rewrite_for_cpu(network: Network) -> None:
    if isinstance(network, MoE) and network.spec.top_k == 1:
        run_only_chosen_experts(network)
    if has_onednn():
        call_onednn_directly(network)
