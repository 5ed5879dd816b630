"""An ordinary backbone, fine-tuned whole: what the papers compare their methods with."""

from torch import Tensor

from octreview.models.card import CnnSpec
from octreview.models.heads import paired
from octreview.models.network import Network, Output, average


class Cnn(Network):
    def __init__(self, spec: CnnSpec, classes: int) -> None:
        outputs = 1 if classes == 2 else classes
        super().__init__(spec.backbone, [spec.framing.size], num_classes=outputs, drop_rate=spec.dropout)

    def classify(self, pooled: Tensor) -> Tensor:
        return paired(super().classify(pooled))

    def forward(self, grey: Tensor) -> Output:
        features = self.backbone.forward_features(self.to_rgb(grey))
        return Output(paired(self.backbone.forward_head(features)), None, average(self.channels_first(features)))
