"""The training objective."""

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.training.config.recipe import Loss


def balance_loss(routes: Tensor) -> Tensor:
    """How far the batch's mean routing lies from uniform, averaged over stages and experts."""
    return (routes.mean(0) - 1 / routes.shape[-1]).square().mean()


def indecision_loss(routes: Tensor) -> Tensor:
    """Lowest when each scan commits to one expert while the batch uses them all."""
    return _entropy(routes).mean() - _entropy(routes.mean(0)).mean()


def _entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * probabilities.clamp(min=torch.finfo(probabilities.dtype).tiny).log()).sum(-1)


def routing_loss(routes: Tensor, recipe: Loss) -> Tensor:
    return recipe.balance * balance_loss(routes) + recipe.decisiveness * indecision_loss(routes)


def class_weights(counts: Tensor, recipe: Loss) -> Tensor:
    """From the training subset's scans by class. Only their ratios matter."""
    counts = counts.double()
    if recipe.kind == "class-balanced":
        counts = 1 - recipe.class_balanced_beta**counts  # in proportion to the effective number of scans
    return (counts.min() / counts if recipe.kind in ("weighted", "class-balanced") else torch.ones_like(counts)).float()


def classification_loss(logits: Tensor, labels: Tensor, weights: Tensor, recipe: Loss) -> Tensor:
    """A scan's whole smoothed loss is weighted by its own class. Torch's `weight` would also weight the smoothing,
    which pulls every scan towards the rarest class."""
    logits = logits.float()
    if recipe.kind == "cross-entropy":
        return F.cross_entropy(logits, labels, label_smoothing=recipe.label_smoothing)
    losses = F.cross_entropy(logits, labels, label_smoothing=recipe.label_smoothing, reduction="none")
    if recipe.kind == "focal":
        missing = 1 - logits.softmax(1).gather(1, labels[:, None])[:, 0]
        losses = losses * missing.clamp(min=1e-7) ** recipe.focal_gamma
    return (losses * weights[labels]).sum() / weights[labels].sum()
