"""These are the backends that are worth trying for a network on a device. Each list has the fastest first."""

from dataclasses import replace

import torch

from octreview.inference.backends.backend import Backend, Precision
from octreview.inference.devices import has_fast_bfloat16, has_onednn
from octreview.models.card import CascadeSpec, MoESpec, SegmenterSpec, Spec, TimmSpec

# The timm architectures that the fast paths were written for. Any other runs by the reference.
RESNETS = {"resnet18", "resnet34", "resnet50", "resnet101", "resnet152"}
DENSENETS = {"densenet121", "densenet161", "densenet169", "densenet201"}


def prediction_backends(spec: Spec, device: torch.device) -> list[Backend]:
    if not _has_fast_path(spec):
        return [Backend(device)]
    fast = [Backend(device, fused=True)]
    precision = _low_precision(spec, device)
    if precision:
        winograd = precision == "int8" and _winograd_pays(device)
        fast.insert(0, Backend(device, precision, fused=True, winograd=winograd))
    # A scikit-learn head works on the CPU, which no graph can hold.
    has_torch_head = not isinstance(spec, CascadeSpec) or spec.head == "mlp"
    if device.type == "cuda" and has_torch_head and not isinstance(spec, SegmenterSpec):
        fast.insert(0, replace(fast[0], cuda_graphs=True))
    return [*fast, Backend(device)]


def feature_backends(spec: Spec, device: torch.device) -> list[Backend]:
    """A cascade's heads learn from its features, so those are never rounded."""
    if not _has_fast_path(spec):
        return [Backend(device)]
    return [Backend(device, fused=True), Backend(device)]


def training_backends(spec: Spec, device: torch.device, precision: str) -> list[Backend]:
    """`precision` is the recipe's: auto, fp32 or bf16."""
    backends = [Backend(device)]
    if spec.architecture in RESNETS and _winograd_pays(device):
        backends.insert(0, Backend(device, winograd=True))
    if precision == "bf16" or (precision == "auto" and _has_fast_path(spec) and has_fast_bfloat16(device)):
        backends.insert(0, Backend(device, "bfloat16"))
    if device.type == "cuda" and _has_fast_path(spec) and not isinstance(spec, SegmenterSpec):
        backends.insert(0, replace(backends[0], cuda_graphs=True))
    return backends


def _has_fast_path(spec: Spec) -> bool:
    if isinstance(spec, TimmSpec) and not spec.has_usual_layers:
        return False
    return spec.architecture in RESNETS or spec.architecture in DENSENETS


def _low_precision(spec: Spec, device: torch.device) -> Precision | None:
    """Return the fastest precision that the network's answers are known to bear."""
    if isinstance(spec, SegmenterSpec) or (isinstance(spec, MoESpec) and spec.top_k == 1):
        if device.type != "cpu":
            return "FP16"
        if has_onednn():
            return "int8"
    # Under any other head than an MLP, the answer can jump however far ahead it seems. On a CPU, int8 would move a
    # cascade's probabilities by as much as 0.3, and bfloat16 makes so many close calls that it gains nothing.
    is_mlp_cascade = isinstance(spec, CascadeSpec) and spec.architecture in DENSENETS and spec.head == "mlp"
    if is_mlp_cascade and device.type != "cpu":
        return "FP16"
    return None


def _winograd_pays(device: torch.device) -> bool:
    """With AVX-512, the direct convolution is the faster one."""
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX2"
