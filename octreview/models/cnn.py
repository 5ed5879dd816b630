"""These are timm's ordinary networks: one that is fine-tuned whole, and one that was trained elsewhere."""

import torch.nn.functional as F
from torch import Tensor

from octreview.errors import UserError
from octreview.models.card import CnnSpec, TimmSpec
from octreview.models.heads import as_softmax_logits
from octreview.models.network import Network, Output, average, timm_backbone


class Cnn(Network):
    """The papers compare their methods with this."""

    def __init__(self, spec: CnnSpec, classes: int) -> None:
        outputs = 1 if classes == 2 else classes
        backbone = timm_backbone(spec.backbone, num_classes=outputs, drop_rate=spec.dropout)
        super().__init__(backbone, [spec.framing.size])

    def classify(self, pooled: Tensor) -> Tensor:
        return as_softmax_logits(super().classify(pooled))

    def forward(self, grey: Tensor) -> Output:
        features = self.backbone.forward_features(self.to_rgb(grey))
        logits = as_softmax_logits(self.backbone.forward_head(features))
        return Output(logits, None, average(self.channels_first(features)))


class ImportedNetwork(Network):
    def __init__(self, spec: TimmSpec, classes: int) -> None:
        from timm import is_model

        if not is_model(spec.architecture):
            raise UserError(f"timm has no network {spec.architecture}. A name looks like resnet50 or convnext_tiny.")
        config = {"input_size": (len(spec.mean), *spec.framing.size), "mean": spec.mean, "std": spec.std}
        outputs = 1 if spec.single_logit else classes
        backbone = timm_backbone(
            spec.architecture, num_classes=outputs, pretrained_cfg_overlay=config, **spec.arguments
        )
        super().__init__(backbone, [])  # it is built for its one size, so there are no sizes to try
        self._single_logit = spec.single_logit

    def classify(self, pooled: Tensor) -> Tensor:
        return self._logit_for_each_class(super().classify(pooled))

    def forward(self, grey: Tensor) -> Output:
        features = self.backbone.forward_features(self.to_rgb(grey))
        logits = self._logit_for_each_class(self.backbone.forward_head(features))
        return Output(logits, None, average(self.channels_first(features)))

    def _logit_for_each_class(self, logits: Tensor) -> Tensor:
        return F.pad(logits, (1, 0)) if self._single_logit else logits
