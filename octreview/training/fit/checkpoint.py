"""A checkpoint is one safetensors file with all that the training loop needs to go on as if it had never stopped."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor
from torch.optim import Optimizer

from octreview.errors import UserError
from octreview.models.network import Network
from octreview.models.weights import read_tensors, write_tensors
from octreview.training.runs.events import Cancelled, RunLog


@dataclass
class LoopState:
    update: int = 0  # how many have been made
    finished: bool = False
    best_score: tuple[float, float] = (-math.inf, -math.inf)  # the macro-F1, then the tie-break
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    # These two are of the current cycle, and stay empty for a network without experts.
    expert_counts: Tensor = field(default_factory=lambda: torch.zeros(0, 0, 0))  # (classes, stages, experts)
    router_gradients: Tensor = field(default_factory=lambda: torch.zeros(0))


class Checkpointer:
    """It resumes a training loop from its checkpoint, and decides when the next one is saved."""

    def __init__(self, path: Path, network: Network, optimiser: Optimizer, log: RunLog) -> None:
        self.state = load_checkpoint(path, network, optimiser, log.note)
        self._path = path
        self._network = network
        self._optimiser = optimiser
        self._log = log
        self._last_saved = time.monotonic()

    def after_update(self, total_updates: int, batch_size: int, must_save: bool) -> None:
        """Save if it is time to, and report the progress. A run that is cancelled is saved before it ends."""
        if must_save or time.monotonic() - self._last_saved >= self._log.run.recipe.checkpoint_seconds:
            self._save()
        try:
            self._log.progress("Training", self.state.update, total_updates, batch_size)
        except Cancelled:
            self._save()
            raise

    def _save(self) -> None:
        save_checkpoint(self._path, self._network, self._optimiser, self.state)
        self._last_saved = time.monotonic()


def save_checkpoint(path: Path, network: Network, optimiser: Optimizer, state: LoopState) -> None:
    device = next(network.parameters()).device
    tensors = {
        "place": torch.tensor([state.update, state.finished, *state.best_score], dtype=torch.float64),
        "routed": state.expert_counts,
        "router_gradients": state.router_gradients,
        f"random {device.type}": _get_random_state(device),
    }
    groups = {"network": network.own_state(), "best": state.best_weights}
    for name, parameter in network.named_parameters():
        groups[f"optimiser {name}"] = optimiser.state.get(parameter, {})
    for prefix, group in groups.items():
        for key, tensor in group.items():
            tensors[f"{prefix}/{key}"] = tensor
    write_tensors(path, tensors)


def load_checkpoint(path: Path, network: Network, optimiser: Optimizer, say: Callable[[str], object]) -> LoopState:
    """Restore the network, the optimiser and the random state. Without a usable checkpoint, return a fresh state."""
    if not path.exists():
        return LoopState()
    try:
        tensors = read_tensors(path)
    except UserError:
        say("The checkpoint is damaged, so training starts again from the first update.")
        return LoopState()
    groups = _group_by_prefix(tensors)
    device = next(network.parameters()).device
    network.load_state_dict(groups["network"], strict=False)
    for name, parameter in network.named_parameters():
        for key, saved in groups.get(f"optimiser {name}", {}).items():
            # The fused optimiser walks a weight and its moments side by side, so their memory layouts must agree.
            restored = torch.empty_like(saved, device=device) if key == "step" else torch.empty_like(parameter)
            optimiser.state[parameter][key] = restored.copy_(saved)
    random_state = tensors.get(f"random {device.type}")
    if random_state is not None:
        _set_random_state(random_state, device)
    update, finished, macro_f1, tie_break = tensors["place"].tolist()
    say(f"Resuming after update {update:,.0f}.")
    return LoopState(
        update=int(update),
        finished=bool(finished),
        best_score=(macro_f1, tie_break),
        best_weights=groups.get("best", {}),
        expert_counts=tensors["routed"].to(device),
        router_gradients=tensors["router_gradients"],
    )


def _get_random_state(device: torch.device) -> Tensor:
    if device.type == "cpu":
        return torch.get_rng_state()
    return torch.get_device_module(device).get_rng_state(device)


def _set_random_state(state: Tensor, device: torch.device) -> None:
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        torch.get_device_module(device).set_rng_state(state, device)


def _group_by_prefix(tensors: Mapping[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    groups: dict[str, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        prefix, _, key = name.partition("/")
        groups.setdefault(prefix, {})[key] = tensor
    return groups
