"""A step is one update of the weights."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils import get_total_norm

from octreview.domain.classes import NORMAL
from octreview.errors import cause_of
from octreview.inference.backends.backend import Backend
from octreview.inference.backends.cuda_graph import WARM_UP_CALLS, CudaGraph, SideStream
from octreview.inference.backends.proof import announce_fallback
from octreview.models.moe import LightMoE
from octreview.models.network import Network, as_input
from octreview.training.config.recipe import Recipe
from octreview.training.data.augment import augment
from octreview.training.fit.checkpoint import LoopState
from octreview.training.fit.losses import ClassificationLoss, classification_loss, routing_loss


class Step:
    """With CUDA graphs, the first updates warm up, and the later ones replay a capture of the whole step."""

    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        classes: Sequence[str],
        class_weights: Tensor,
        backend: Backend,
        loss: ClassificationLoss = classification_loss,
    ) -> None:
        self.backend = backend
        self._network = network
        self._recipe = recipe
        self._class_count = len(classes)
        self._class_weights = class_weights
        self._classification_loss = loss
        self._normal_label = classes.index(NORMAL) if NORMAL in classes else -1
        # A replayed step reads its learning rate from the GPU.
        rate = torch.ones((), device=backend.device) if backend.cuda_graphs else 1.0
        self.optimiser = torch.optim.AdamW(
            network.parameters(),
            rate,
            weight_decay=recipe.optimiser.weight_decay,
            fused=True,
            capturable=backend.cuda_graphs,
        )
        self._side_stream = SideStream(backend.device) if backend.cuda_graphs else None
        self._warm_ups = 0
        self._graph: CudaGraph[tuple[Tensor, Tensor]] | None = None

    def __call__(self, pixels: Tensor, labels: Tensor, rate: float, state: LoopState, first_of_cycle: bool) -> Tensor:
        """Return the loss. The first update of a cycle also measures the routers' gradients."""
        self._set_learning_rate(rate)
        if first_of_cycle:
            loss, chosen = self._learn(pixels, labels, record_gradients_in=state)
        elif self._side_stream:
            loss, chosen = self._learn_by_graph(pixels, labels, self._side_stream)
        else:
            loss, chosen = self._learn(pixels, labels)
        if chosen.numel():
            if first_of_cycle:
                state.expert_counts = chosen.new_zeros(self._class_count, *chosen.shape[1:])
            state.expert_counts.index_add_(0, labels, chosen)
        state.update += 1
        return loss

    def _set_learning_rate(self, rate: float) -> None:
        group = self.optimiser.param_groups[0]
        if isinstance(group["lr"], Tensor):
            group["lr"].fill_(rate)
        else:
            group["lr"] = rate

    def _learn_by_graph(self, pixels: Tensor, labels: Tensor, side_stream: SideStream) -> tuple[Tensor, Tensor]:
        if self._warm_ups < WARM_UP_CALLS:
            self._warm_ups += 1
            return side_stream.run(self._learn, pixels, labels)
        if self._graph is None:
            self.optimiser.zero_grad()  # frees the gradients now, since the capture makes its own
            try:
                self._graph = CudaGraph(self._learn, [pixels, labels], side_stream)
            except RuntimeError as error:
                without_graphs = replace(self.backend, cuda_graphs=False)
                announce_fallback(self.backend, cause_of(error).rstrip("."), without_graphs)
                self.backend, self._side_stream = without_graphs, None
                return self._learn(pixels, labels)
        return self._graph.replay(pixels, labels)

    def _learn(
        self, pixels: Tensor, labels: Tensor, record_gradients_in: LoopState | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the loss and the chosen experts, which are empty for a network that has none."""
        self.optimiser.zero_grad()
        grey = augment(as_input(pixels), self._recipe.augmentation, normal=labels == self._normal_label)
        with self.backend.training_pass(self._network):
            logits, routes, _ = self._network(grey)
        loss = self._classification_loss(logits, labels, self._class_weights, self._recipe.loss)
        if routes is not None:
            if record_gradients_in:
                record_gradients_in.router_gradients = self._router_gradients(loss)
            loss = loss + routing_loss(routes, self._recipe.loss)
        loss.backward()
        self.optimiser.step()
        chosen = labels[:0] if routes is None else chosen_experts(routes)
        return loss.detach(), chosen

    def _router_gradients(self, loss: Tensor) -> Tensor:
        """Return the norm of the gradient of `loss` at each router."""
        mixtures = [module for module in self._network.modules() if isinstance(module, LightMoE)]
        routers = [list(mixture.router.parameters()) for mixture in mixtures]
        gradients = iter(torch.autograd.grad(loss, list(chain(*routers)), retain_graph=True))
        return torch.stack([get_total_norm(list(islice(gradients, len(router)))) for router in routers])


def chosen_experts(routes: Tensor) -> Tensor:
    """Return each scan's Top-1 expert at each stage, one-hot."""
    return F.one_hot(routes.argmax(2), routes.shape[2])
