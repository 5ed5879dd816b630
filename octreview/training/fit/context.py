"""The context holds what every step of a run works with."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from octreview.cache import Cache
from octreview.evaluation.metrics import Integers
from octreview.models.network import as_input
from octreview.models.saved import SavedModel
from octreview.training.config.recipe import Recipe
from octreview.training.data.dataset import TrainingData
from octreview.training.data.pixels import RunPixels
from octreview.training.data.split import Flags
from octreview.training.fit.losses import ClassificationLoss, KeptClassLoss, classification_loss
from octreview.training.runs.events import RunLog


@dataclass(frozen=True)
class Context:
    data: TrainingData
    recipe: Recipe
    device: torch.device
    log: RunLog
    imagenet_weights: Path | None
    earlier: SavedModel | None  # the model to fine-tune
    checkpoint: Path
    cache: Cache
    pixels: RunPixels

    def input(self, scans: Integers) -> Tensor:
        return as_input(self.pixels[scans])

    def loss(self) -> ClassificationLoss:
        if self.earlier and self.data.kept_classes:
            return KeptClassLoss(self.data.classes, self.data.kept_classes, self.earlier.card.outputs, self.device)
        return classification_loss

    def made_pictures(self) -> Flags:
        """Mark the pictures that were made from other training scans."""
        folder = self.recipe.card.made_in
        return np.array([bool(folder) and scan.path.startswith(f"{folder}/") for scan in self.data.scans])
