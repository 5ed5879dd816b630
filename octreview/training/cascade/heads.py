"""Fitting the cascade's heads to scaled features."""

import math
from collections.abc import Sequence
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
from octreview.training.fit.context import Context
from octreview.training.fit.minimise import minimise

SVM_CALIBRATION_FOLDS = 3


def fit_stages(kind: HeadKind, features: Tensor, labels: Integers, context: Context) -> Stages:
    normal = context.data.classes.index(NORMAL)
    diseased = labels != normal
    one = fit_head(kind, "stage one", features, (~diseased).astype(np.int64), context)
    two = fit_head(kind, "stage two", features[diseased], (labels - (labels > normal))[diseased], context)
    return Stages(one, two, context.data.classes)


def fit_head(kind: HeadKind, task: str, features: Tensor, labels: Integers, context: Context) -> nn.Module:
    """`labels` hold every class from 0 up. The head comes back on the CPU."""
    torch.manual_seed(context.recipe.seed)
    head = new_head(kind, features.shape[1], int(labels.max()) + 1)
    if isinstance(head, MlpHead):
        _fit_mlp(head, f"{task} MLP", features, labels, context)
    elif isinstance(head, EstimatorHead):
        context.log.progress(f"Fitting {kind} for {task}", 0, 1)
        head.estimator = _estimator(kind, features, labels, context).fit(features.numpy(), labels)
        context.log.progress(f"Fitting {kind} for {task}", 1, 1)
    return head.requires_grad_(False)


def _fit_mlp(head: MlpHead, name: str, features: Tensor, labels: Integers, context: Context) -> None:
    recipe, device = context.recipe.heads, context.device
    targets = torch.from_numpy(labels)
    weights = (1 / targets.bincount()).to(device) if recipe.balance_classes else None
    # Batches of even size, because a last one of a single scan would break the batch normalisation.
    count = min(math.ceil(len(labels) / recipe.batch_size), len(labels) // 2)

    def loss_of(batch: Tensor) -> Tensor:
        scores, truth = head(features[batch].to(device)), targets[batch].to(device)
        return F.cross_entropy(scores, truth, weights, label_smoothing=recipe.label_smoothing)

    def batches() -> Sequence[Tensor]:
        return torch.randperm(len(labels)).tensor_split(count)

    minimise(name, head.to(device), batches, loss_of, recipe.epochs, recipe.learning_rate, context.log)
    head.cpu()


def _estimator(kind: HeadKind, features: Tensor, labels: Integers, context: Context) -> Any:
    """scikit-learn's defaults, as in the paper."""
    counts, balanced = np.bincount(labels), context.recipe.heads.balance_classes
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
