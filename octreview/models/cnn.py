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
        return Output(paired(self.backbone(self.to_rgb(grey))))
