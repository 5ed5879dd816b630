"""These losses make up the training objective."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.training.config.recipe import Loss

ClassificationLoss = Callable[[Tensor, Tensor, Tensor, Loss], Tensor]  # of logits, labels, class weights and settings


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
    """This is the classification loss of a fine-tuned model with classes that no training scan has.

    Only the labelled classes compete. Any push against a kept class, even only where it is called wrongly, meets no
    scan that pushes back, and soon wears it away. A class that is new to the model must still learn to outbid the kept
    ones, so its scans raise the labelled classes against kept logits that are taken as constants.
    """

    def __init__(
        self, classes: Sequence[str], kept_classes: Sequence[str], earlier_classes: Sequence[str], device: torch.device
    ) -> None:
        self._is_kept = torch.tensor([name in kept_classes for name in classes], device=device)
        self._is_new = torch.tensor([name not in earlier_classes for name in classes], device=device)
        self._labelled = (~self._is_kept).nonzero()[:, 0]
        self._index_among_labelled = (~self._is_kept).cumsum(0) - 1

    def __call__(self, logits: Tensor, labels: Tensor, weights: Tensor, recipe: Loss) -> Tensor:
        """`weights` has an entry for each labelled class."""
        logits = logits.float()
        labelled_logits = logits.index_select(1, self._labelled)
        among_labelled = classification_loss(labelled_logits, self._index_among_labelled[labels], weights, recipe)
        with_constant_kept = torch.where(self._is_kept, logits.detach(), logits)
        against_kept = with_constant_kept.logsumexp(1) - labelled_logits.logsumexp(1)
        return among_labelled + (against_kept * self._is_new[labels]).mean()
