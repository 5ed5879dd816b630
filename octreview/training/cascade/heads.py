"""The cascade's heads are fitted to scaled features."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor, nn

from octreview.domain.classes import NORMAL
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.models.card import HeadKind
from octreview.models.heads import EstimatorHead, MlpHead, Stages, new_head
from octreview.support.parallel import WORKERS
from octreview.training.config.recipe import Loss
from octreview.training.fit.context import Context
from octreview.training.fit.losses import class_weights
from octreview.training.fit.minimise import minimise
from octreview.training.fit.start import enter_training_mode

SVM_CALIBRATION_FOLDS = 3
FINE_TUNING_RATE = 0.03  # as a share of the rate at which new heads learn


def fit_stages(kind: HeadKind, features: Tensor, labels: Integers, context: Context) -> Stages:
    normal = context.data.classes.index(NORMAL)
    diseased = labels != normal
    abnormal_or_normal = np.where(diseased, 0, 1)
    index_among_diseases = np.where(labels > normal, labels - 1, labels)
    one = fit_head(kind, "stage one", features, abnormal_or_normal, context)
    two = fit_head(kind, "stage two", features[diseased], index_among_diseases[diseased], context)
    return Stages(one, two, context.data.classes)


def fit_head(kind: HeadKind, task: str, features: Tensor, labels: Integers, context: Context) -> nn.Module:
    """Return a new head on the CPU. `labels` must hold every class from 0 up."""
    torch.manual_seed(context.recipe.seed)
    head = new_head(kind, features.shape[1], int(labels.max()) + 1)
    if isinstance(head, MlpHead):
        _fit_mlp(head, f"{task} MLP", features, labels, context)
    elif isinstance(head, EstimatorHead):
        context.log.progress(f"Fitting {kind} for {task}", 0, 1)
        head.estimator = _estimator(kind, features, labels, context).fit(features.numpy(), labels)
        context.log.progress(f"Fitting {kind} for {task}", 1, 1)
    return head.requires_grad_(False)


def fine_tune_heads(heads: nn.Module, features: Tensor, labels: Integers, context: Context) -> None:
    """Train an earlier model's MLP heads gently and together, so that they keep the classes that no scan has."""
    recipe = context.recipe.heads
    settings = Loss(
        kind="weighted" if recipe.balance_classes else "cross-entropy", label_smoothing=recipe.label_smoothing
    )
    _, counts = np.unique(labels, return_counts=True)
    weights = class_weights(torch.from_numpy(counts), settings).to(context.device)
    kept_class_loss = context.loss()

    def loss(scores: Tensor, truth: Tensor) -> Tensor:
        return kept_class_loss(scores, truth, weights, settings)

    torch.manual_seed(context.recipe.seed)
    enter_training_mode(heads.requires_grad_(), keeps_classes=True)
    _train("inherited MLP", heads, features, labels, loss, FINE_TUNING_RATE * recipe.learning_rate, context)
    heads.requires_grad_(False)


def _fit_mlp(head: MlpHead, name: str, features: Tensor, labels: Integers, context: Context) -> None:
    recipe = context.recipe.heads
    weights = None
    if recipe.balance_classes:
        weights = (1 / torch.from_numpy(labels).bincount()).to(context.device)

    def loss(scores: Tensor, truth: Tensor) -> Tensor:
        return F.cross_entropy(scores, truth, weights, label_smoothing=recipe.label_smoothing)

    _train(name, head.train(), features, labels, loss, recipe.learning_rate, context)


def _train(
    name: str,
    head: nn.Module,
    features: Tensor,
    labels: Integers,
    loss: Callable[[Tensor, Tensor], Tensor],
    learning_rate: float,
    context: Context,
) -> None:
    recipe, device = context.recipe.heads, context.device
    truth = torch.from_numpy(labels)
    # Batches are of even size, because a last one of a single scan would break the batch normalisation.
    batch_count = min(math.ceil(len(labels) / recipe.batch_size), len(labels) // 2)

    def batches() -> Sequence[Tensor]:
        return torch.randperm(len(labels)).tensor_split(batch_count)

    def loss_of(batch: Tensor) -> Tensor:
        return loss(head(features[batch].to(device)), truth[batch].to(device))

    minimise(name, head.to(device), batches, loss_of, recipe.epochs, learning_rate, context.log)
    head.cpu()


def _estimator(kind: HeadKind, features: Tensor, labels: Integers, context: Context) -> Any:
    """Use scikit-learn's defaults, as the paper does."""
    counts = np.bincount(labels)
    balanced = context.recipe.heads.balance_classes
    common = {"class_weight": "balanced" if balanced else None, "random_state": context.recipe.seed}
    if kind == "logistic":
        # The dual has the same optimum, and is the smaller problem where features outnumber scans.
        dual = len(labels) < features.shape[1]
        return OneVsRestClassifier(LogisticRegression(solver="liblinear", dual=dual, max_iter=1000, **common))
    if kind == "svm":
        if counts.min() < SVM_CALIBRATION_FOLDS:
            raise UserError(f"An SVM needs {SVM_CALIBRATION_FOLDS} training scans of each class for its probabilities.")
        return CalibratedClassifierCV(SVC(cache_size=1000, **common), cv=SVM_CALIBRATION_FOLDS, ensemble=False)
    if kind == "tree":
        return DecisionTreeClassifier(**common)
    if kind == "forest":
        return RandomForestClassifier(100, n_jobs=WORKERS, **common)
    return GaussianNB(priors=np.full(len(counts), 1 / len(counts)) if balanced else None)
