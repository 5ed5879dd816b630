"""This is an ordinary backbone that is fine-tuned whole. The papers compare their methods with it."""

from torch import Tensor

from octreview.models.card import CnnSpec
from octreview.models.heads import as_softmax_logits
from octreview.models.network import Network, Output, average


class Cnn(Network):
    def __init__(self, spec: CnnSpec, classes: int) -> None:
        outputs = 1 if classes == 2 else classes
        super().__init__(spec.backbone, [spec.framing.size], num_classes=outputs, drop_rate=spec.dropout)

    def classify(self, pooled: Tensor) -> Tensor:
        return as_softmax_logits(super().classify(pooled))

    def forward(self, grey: Tensor) -> Output:
        features = self.backbone.forward_features(self.to_rgb(grey))
        logits = as_softmax_logits(self.backbone.forward_head(features))
        return Output(logits, None, average(self.channels_first(features)))
