"""The training objective."""

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.models.network import Output
from octreview.training.recipe import Loss


def balance_loss(routes: Tensor) -> Tensor:
    """How far the batch's mean routing lies from uniform, averaged over stages and experts."""
    return (routes.mean(0) - 1 / routes.shape[-1]).square().mean()


def indecision_loss(routes: Tensor) -> Tensor:
    """Lowest when each scan commits to one expert while the batch uses them all."""
    return _entropy(routes).mean() - _entropy(routes.mean(0)).mean()


def _entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * probabilities.clamp(min=torch.finfo(probabilities.dtype).tiny).log()).sum(-1)


def training_loss(output: Output, labels: Tensor, weights: Loss) -> Tensor:
    loss = F.cross_entropy(output.logits.float(), labels, label_smoothing=weights.label_smoothing)
    if output.routes is None:
        return loss
    return loss + weights.balance * balance_loss(output.routes) + weights.decisiveness * indecision_loss(output.routes)
