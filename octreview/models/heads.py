"""A head takes the cascade's fused features and gives log-probabilities."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from octreview.domain.classes import NORMAL
from octreview.models.card import HeadKind

# Trees and naive Bayes give exact zeros, which would leave stage two's answer undefined in the joint probabilities.
SMALLEST_PROBABILITY = 1e-6
# The private parts of our own estimators. skops refuses any other type that it does not know to be inert.
TRUSTED_TYPES = [
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.tree._tree.Tree",
]


class MlpHead(nn.Module):
    """Two classes share one logistic output, as in the paper's stage one."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        outputs = 1 if classes == 2 else classes
        self.layers = nn.Sequential(
            nn.Linear(features, 512),
            nn.ReLU(),
            nn.Linear(512, 128),
            nn.ReLU(),
            nn.Linear(128, 100),
            nn.ReLU(),
            nn.BatchNorm1d(100),
            nn.Linear(100, 128),
            nn.ReLU(),
            nn.Linear(128, outputs),
        )

    def forward(self, features: Tensor) -> Tensor:
        return as_softmax_logits(self.layers(features)).log_softmax(1)


def as_softmax_logits(logits: Tensor) -> Tensor:
    """Turn a single logistic output into two softmax logits, and leave any other number of outputs as it is."""
    return F.pad(logits, (0, 1)) if logits.shape[1] == 1 else logits


class EstimatorHead(nn.Module):
    """It wraps a scikit-learn classifier, which is saved among the weights as a skops file, never as a pickle."""

    def __init__(self) -> None:
        super().__init__()
        self.estimator: Any = None

    def forward(self, features: Tensor) -> Tensor:
        probabilities = torch.from_numpy(self.estimator.predict_proba(features.cpu().numpy())).float()
        return probabilities.clamp(min=SMALLEST_PROBABILITY).log().log_softmax(1).to(features.device)

    def get_extra_state(self) -> Tensor:
        import skops.io

        return torch.frombuffer(bytearray(skops.io.dumps(self.estimator)), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        import skops.io

        self.estimator = skops.io.loads(state.numpy().tobytes(), trusted=TRUSTED_TYPES)


class OnlyClass(nn.Module):
    """This stands in for stage two where there is a single disease."""

    def forward(self, features: Tensor) -> Tensor:
        return features.new_zeros(len(features), 1)


def new_head(kind: HeadKind, features: int, classes: int) -> nn.Module:
    if classes == 1:
        return OnlyClass()
    return MlpHead(features, classes) if kind == "mlp" else EstimatorHead()


class Stages(nn.Module):
    """Stage one tells abnormal from normal, and stage two tells which disease.

    P(disease) = P(abnormal) × P(disease | abnormal).
    """

    def __init__(self, one: nn.Module, two: nn.Module, classes: Sequence[str]) -> None:
        super().__init__()
        self.one = one
        self.two = two
        self.normal = classes.index(NORMAL)

    def forward(self, features: Tensor) -> Tensor:
        abnormal, normal = self.one(features).split(1, dim=1)
        diseases = abnormal + self.two(features)
        return torch.cat([diseases[:, : self.normal], normal, diseases[:, self.normal :]], 1)


class Scaler(nn.Module):
    """It standardises each feature by its mean and deviation over the training scans."""

    mean: Tensor
    std: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("std", torch.ones(features))

    def fit(self, features: Tensor) -> None:
        std, mean = torch.std_mean(features, 0)
        self.mean.copy_(mean)
        # A feature that is all but dead in training must not explode on the first scan that wakes it.
        self.std.copy_(std.clamp(min=max(0.01 * float(std.mean()), 1e-6)))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.std
