"""This module compares a backend's training pass with the reference's, layer by layer.

Each layer is given the input that it really gets on the backend, in its real precision and memory layout, and the
reference's layer is given the same values. Gradients of the whole network could not be compared closely, since rounding
that is harmless can send a scan to another expert.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from octreview.inference.backends.backend import Backend
from octreview.inference.backends.candidates import training_backends
from octreview.inference.backends.cuda_graph import CudaGraph, SideStream
from octreview.inference.backends.proof import Mismatch, first_proven, probe_scans, relative_difference, require_close
from octreview.inference.backends.winograd import WinogradConv
from octreview.inference.devices import CPU
from octreview.models.card import Spec
from octreview.models.moe import RoutedLinear, RoutedNorm
from octreview.models.network import Network, as_input

LAYERS = (nn.Conv2d, WinogradConv, nn.Linear, nn.BatchNorm1d, nn.BatchNorm2d, nn.LayerNorm, RoutedLinear, RoutedNorm)
# As a share of the reference's norm. Rounding to bfloat16 alone gives about 0.003.
ALLOWED = {"FP32": 0.01, "bfloat16": 0.1}
ALLOWED_IN_REPLAY = 0.05  # cuDNN adds up gradients in no fixed order


def choose_training_backend(network: Network, spec: Spec, device: torch.device, precision: str) -> Backend:
    subject = f"training {spec.model_dump_json()} on {torch.get_num_threads()} threads"
    return first_proven(training_backends(spec, device, precision), subject, partial(compare_gradients, network, spec))


def compare_gradients(network: Network, spec: Spec, backend: Backend) -> float:
    """Return the largest relative difference of any layer's output or gradient, or raise `Mismatch`.

    The network and the random generators are left as they were, so a run is the same with a proof as without.
    """
    gpus = [] if backend.device == CPU else [backend.device]
    with torch.random.fork_rng(gpus, device_type=backend.device.type if gpus else "cuda"):
        torch.manual_seed(0)
        reference = network.cpu_copy().train()
        tried = reference.cpu_copy().place(backend.device)
        grey = as_input(torch.from_numpy(probe_scans(spec.framing))).to(backend.device)
        largest = _compare_layers(tried, reference, grey, backend)
        if backend.cuda_graphs:
            _compare_replay(tried, grey, backend)
    return largest


def _compare_layers(network: Network, reference: Network, grey: Tensor, backend: Backend) -> float:
    differences = [0.0]

    def compare(name: str, layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        found = _output_and_gradients(layer, inputs)
        with torch.autocast("cpu", enabled=False):
            plain_inputs = [tensor.cpu().float().contiguous() for tensor in inputs]
            expected = _output_and_gradients(reference.get_submodule(name), plain_inputs)
        for what, values in found.items():
            differences.append(relative_difference(values, expected[what]))
            require_close(f"the {what} of {name}", differences[-1], ALLOWED[backend.precision])

    with backend.training_pass(network):
        layers = {name: layer for name, layer in network.named_modules() if isinstance(layer, LAYERS)}
        hooks = [layer.register_forward_pre_hook(partial(compare, name)) for name, layer in layers.items()]
        logits = network(grey).logits
    for hook in hooks:
        hook.remove()
    if not _gradient_of(logits, network).isfinite().all():
        raise Mismatch("the network's gradient is not finite")
    return max(differences)


def _output_and_gradients(layer: nn.Module, inputs: Sequence[Tensor]) -> dict[str, Tensor]:
    """The gradient that comes from above is random, so that a layer behind a zero weight is tried too."""
    features, *others = inputs
    features = features.detach().requires_grad_(features.requires_grad)
    output = layer.forward(features, *others)  # not through __call__, which would run the hook again
    results = {"output": output}
    sources = {"input": features, **dict(layer.named_parameters())}
    sources = {name: tensor for name, tensor in sources.items() if tensor.requires_grad}
    if sources:
        noise = torch.randn(output.shape, generator=torch.Generator().manual_seed(0))
        from_above = torch.empty_like(output).copy_(noise)
        with torch.autocast(output.device.type, enabled=False):
            gradients = torch.autograd.grad(output, list(sources.values()), from_above)
        results |= {f"{name} gradient": gradient for name, gradient in zip(sources, gradients, strict=True)}
    return results


def _compare_replay(network: Network, grey: Tensor, backend: Backend) -> None:
    """The graph is captured on other scans than it is replayed on, which shows that it reads its input."""

    def gradient(scans: Tensor) -> Tensor:
        with backend.training_pass(network):
            logits = network(scans).logits
        return _gradient_of(logits, network)

    stream = SideStream(backend.device)
    torch.manual_seed(0)  # for dropout
    expected = stream.run(gradient, grey)
    graph = CudaGraph(gradient, [grey.flip(2)], stream)
    torch.manual_seed(0)
    require_close("a replayed gradient", relative_difference(graph.replay(grey), expected), ALLOWED_IN_REPLAY)


def _gradient_of(logits: Tensor, network: Network) -> Tensor:
    """Return the whole network's gradient as one vector."""
    trained: Any = [parameter for parameter in network.parameters() if parameter.requires_grad]
    gradients = torch.autograd.grad(logits.float().square().mean(), trained, allow_unused=True)
    return torch.cat([gradient.flatten() for gradient in gradients if gradient is not None])
