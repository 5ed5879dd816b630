"""All that the training loop needs to go on as if it had never stopped, in one safetensors file."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor
from torch.optim import Optimizer

from octreview.errors import UserError
from octreview.models.network import Network
from octreview.models.weights import read_tensors, write_tensors


@dataclass
class LoopState:
    update: int = 0  # how many have been made
    over: bool = False
    best_score: tuple[float, float] = (-math.inf, -math.inf)
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    # Of the current cycle, and empty for a network without experts:
    routed: Tensor = field(default_factory=lambda: torch.zeros(0, 0, 0))  # (classes, stages, experts)
    router_gradients: Tensor = field(default_factory=lambda: torch.zeros(0))


def store(path: Path, network: Network, optimiser: Optimizer, state: LoopState) -> None:
    device = next(network.parameters()).device
    tensors = {
        "place": torch.tensor([state.update, state.over, *state.best_score], dtype=torch.float64),
        "routed": state.routed,
        "router_gradients": state.router_gradients,
        f"random {device.type}": _random_state(device),
    }
    parts = {"network": network.own_state(), "best": state.best_weights}
    parts |= {f"optimiser {name}": optimiser.state.get(each, {}) for name, each in network.named_parameters()}
    write_tensors(path, tensors | {f"{part}/{key}": value for part, own in parts.items() for key, value in own.items()})


def restore(path: Path, network: Network, optimiser: Optimizer, say: Callable[[str], object]) -> LoopState:
    """A fresh state where there is no usable checkpoint."""
    if not path.exists():
        return LoopState()
    try:
        tensors = read_tensors(path)
    except UserError:
        say("The checkpoint is damaged, so training starts again from the first update.")
        return LoopState()
    parts = _by_part(tensors)
    device = next(network.parameters()).device
    network.load_state_dict(parts["network"], strict=False)
    for name, parameter in network.named_parameters():
        for key, value in parts.get(f"optimiser {name}", {}).items():
            # The fused optimiser walks a weight and its moments side by side, so their memory layouts must agree.
            like = torch.empty_like(parameter) if key != "step" else torch.empty_like(value, device=device)
            optimiser.state[parameter][key] = like.copy_(value)
    if (random := tensors.get(f"random {device.type}")) is not None:
        _set_random_state(random, device)
    update, over, macro_f1, tie_break = tensors["place"].tolist()
    say(f"Resuming after update {update:,.0f}.")
    counts = (tensors["routed"].to(device), tensors["router_gradients"])
    return LoopState(int(update), bool(over), (macro_f1, tie_break), parts.get("best", {}), *counts)


def _random_state(device: torch.device) -> Tensor:
    if device.type == "cpu":
        return torch.get_rng_state()
    return torch.get_device_module(device).get_rng_state(device)


def _set_random_state(state: Tensor, device: torch.device) -> None:
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        torch.get_device_module(device).set_rng_state(state, device)


def _by_part(tensors: Mapping[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    parts: dict[str, dict[str, Tensor]] = {}
    for name, value in tensors.items():
        part, _, key = name.partition("/")
        parts.setdefault(part, {})[key] = value
    return parts
