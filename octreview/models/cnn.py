"""An ordinary backbone, fine-tuned whole: what the papers compare their methods with."""

from torch import Tensor

from octreview.models.card import CnnSpec
from octreview.models.heads import paired
from octreview.models.network import Network, Output


class Cnn(Network):
    def __init__(self, spec: CnnSpec, classes: int) -> None:
        super().__init__(spec.backbone, num_classes=1 if classes == 2 else classes, drop_rate=spec.dropout)

    def classify(self, pooled: Tensor) -> Tensor:
        return paired(super().classify(pooled))

    def forward(self, grey: Tensor) -> Output:
        features = self.feature_maps(grey)[0]
        pooled = features.flatten(2).mean(2) if features.ndim == 4 else features.mean(1)  # a transformer's are tokens
        return Output(paired(self.backbone.forward_head(features)), pooled=pooled)
