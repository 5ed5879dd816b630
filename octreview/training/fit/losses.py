"""These losses make up the training objective."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.training.config.recipe import Loss

TOLERATED_KEPT_PROBABILITY = 0.5


def balance_loss(routes: Tensor) -> Tensor:
    """Measure how far the batch's mean routing lies from uniform, averaged over stages and experts."""
    return (routes.mean(0) - 1 / routes.shape[-1]).square().mean()


def indecision_loss(routes: Tensor) -> Tensor:
    """This is lowest when each scan commits to one expert while the batch uses them all."""
    return _entropy(routes).mean() - _entropy(routes.mean(0)).mean()


def _entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * probabilities.clamp(min=torch.finfo(probabilities.dtype).tiny).log()).sum(-1)


def routing_loss(routes: Tensor, recipe: Loss) -> Tensor:
    return recipe.balance * balance_loss(routes) + recipe.decisiveness * indecision_loss(routes)


def class_weights(counts: Tensor, recipe: Loss) -> Tensor:
    """Weight the classes by their numbers of training scans. Only the ratios matter."""
    counts = counts.double()
    if recipe.kind == "class-balanced":
        counts = 1 - recipe.class_balanced_beta**counts  # in proportion to the effective number of scans
    elif recipe.kind != "weighted":
        return torch.ones_like(counts).float()
    return (counts.min() / counts).float()


def classification_loss(logits: Tensor, labels: Tensor, weights: Tensor, recipe: Loss) -> Tensor:
    """A scan's whole smoothed loss is weighted by its own class. Torch's `weight` would also weight the smoothing,
    which pulls every scan towards the rarest class."""
    logits = logits.float()
    if recipe.kind == "cross-entropy":
        return F.cross_entropy(logits, labels, label_smoothing=recipe.label_smoothing)
    losses = F.cross_entropy(logits, labels, label_smoothing=recipe.label_smoothing, reduction="none")
    if recipe.kind == "focal":
        missing_probability = 1 - logits.softmax(1).gather(1, labels[:, None])[:, 0]
        losses = losses * missing_probability.clamp(min=1e-7) ** recipe.focal_gamma
    return (losses * weights[labels]).sum() / weights[labels].sum()


class KeptClassLoss:
    """This is the classification loss of a model that has classes which no training scan has.

    The usual loss would push their probabilities to zero. Here only the labelled classes compete, and the kept classes
    are pushed down only on a scan where they would take the call.
    """

    def __init__(self, classes: Sequence[str], kept_classes: Sequence[str], device: torch.device) -> None:
        is_labelled = torch.tensor([name not in kept_classes for name in classes])
        self._labelled = is_labelled.nonzero()[:, 0].to(device)
        self._index_among_labelled = (is_labelled.cumsum(0) - 1).to(device)

    def __call__(self, logits: Tensor, labels: Tensor, weights: Tensor, recipe: Loss) -> Tensor:
        """`weights` has an entry for each labelled class."""
        log_probabilities = logits.float().log_softmax(1).index_select(1, self._labelled)
        among_labelled = classification_loss(log_probabilities, self._index_among_labelled[labels], weights, recipe)
        shortfall = math.log(1 - TOLERATED_KEPT_PROBABILITY) - log_probabilities.logsumexp(1)
        return among_labelled + shortfall.relu().mean()
