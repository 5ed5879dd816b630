"""One update of the weights, by the fastest means that the device has."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import chain, islice

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils import get_total_norm

from octreview.inference.devices import has_fast_bfloat16
from octreview.inference.graphs import Replayed
from octreview.models.moe import LightMoE
from octreview.models.network import Network, Output, as_input
from octreview.scans.scan import NORMAL
from octreview.training.augment import augment
from octreview.training.checkpoint import LoopState
from octreview.training.losses import classification_loss, routing_loss
from octreview.training.recipe import Recipe

# Compiling takes about a minute, which a data-centre GPU wins back after so many scans.
COMPILING_PAYS_FROM = 750_000


class Step:
    def __init__(
        self, network: Network, recipe: Recipe, classes: Sequence[str], class_weights: Tensor, presentations: int
    ) -> None:
        self._network, self._recipe, self._weights = network, recipe, class_weights
        self._normal = classes.index(NORMAL) if NORMAL in classes else -1
        device = class_weights.device
        self._on_cuda = device.type == "cuda"
        self.bfloat16 = recipe.precision == "bf16" or (recipe.precision == "auto" and has_fast_bfloat16(device))
        # A recorded step reads its learning rate from the GPU.
        rate = torch.ones((), device=device) if self._on_cuda else 1.0
        self.optimiser = torch.optim.AdamW(
            network.parameters(), rate, weight_decay=recipe.optimiser.weight_decay, fused=True, capturable=self._on_cuda
        )
        self._forward: Callable[[Tensor], Output] = network
        if self._on_cuda and presentations >= COMPILING_PAYS_FROM and find_spec("triton"):
            torch._dynamo.config.suppress_errors = True  # without a working compiler it runs as it is
            self._forward = torch.compile(network, dynamic=False)
        self._usual: Callable[..., tuple[Tensor, Tensor]] = Replayed(self._learn) if self._on_cuda else self._learn

    def __call__(self, pixels: Tensor, labels: Tensor, rate: float, state: LoopState, first_of_cycle: bool) -> Tensor:
        """Gives the loss. The first update of a cycle also measures the routers' gradients."""
        group = self.optimiser.param_groups[0]
        group["lr"] = group["lr"].fill_(rate) if self._on_cuda else rate
        loss, chosen = self._learn(pixels, labels, state) if first_of_cycle else self._usual(pixels, labels)
        if chosen.numel():
            if first_of_cycle:
                state.routed = chosen.new_zeros(len(self._weights), *chosen.shape[1:])
            state.routed.index_add_(0, labels, chosen)
        state.update += 1
        return loss

    def _learn(self, pixels: Tensor, labels: Tensor, measuring: LoopState | None = None) -> tuple[Tensor, Tensor]:
        self.optimiser.zero_grad()
        grey = augment(as_input(pixels), self._recipe.augmentation, normal=labels == self._normal)
        with torch.autocast(pixels.device.type, torch.bfloat16, enabled=self.bfloat16, cache_enabled=False):
            logits, routes, _ = (self._network if measuring else self._forward)(grey)
        loss = classification_loss(logits, labels, self._weights, self._recipe.loss)
        if routes is not None:
            if measuring:
                measuring.router_gradients = self._router_gradients(loss)
            loss = loss + routing_loss(routes, self._recipe.loss)
        loss.backward()
        self.optimiser.step()
        return loss.detach(), labels[:0] if routes is None else chosen_experts(routes)

    def _router_gradients(self, loss: Tensor) -> Tensor:
        """The norm of the gradient of `loss` at each router."""
        routers = [list(each.router.parameters()) for each in self._network.modules() if isinstance(each, LightMoE)]
        gradients = iter(torch.autograd.grad(loss, list(chain(*routers)), retain_graph=True))
        return torch.stack([get_total_norm(list(islice(gradients, len(own)))) for own in routers])


def chosen_experts(routes: Tensor) -> Tensor:
    """One-hot."""
    return F.one_hot(routes.argmax(2), routes.shape[2])
