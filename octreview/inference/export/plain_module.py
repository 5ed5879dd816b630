"""A saved classifier can be had as an ordinary torch module, which gives the reference's answers by itself.

The engine calibrates in NumPy, after the network. Here the same steps are torch's, so that gradients and exports
pass through them.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from octreview.domain.classes import NORMAL
from octreview.inference.answers import embedding_directions
from octreview.models.card import Card
from octreview.models.network import Network, split_other
from octreview.models.saved import SavedModel
from octreview.models.weights import load_network


class Answer(NamedTuple):
    logits: Tensor  # (scans, classes), as calibrated log-probabilities
    embedding: Tensor  # (scans, 128), of unit length
    features: Tensor  # (scans, features): what the classifier read, before the embedding's projection
    other: Tensor  # (scans,), the probability of another disease; 0 if the model knows of none


class PlainClassifier(nn.Module):
    """It takes grey frames from 0 to 1 as (scans, 1, height, width), and gives a logit for each of `classes`."""

    projection: Tensor

    def __init__(self, network: Network, card: Card) -> None:
        super().__init__()
        self.network = network
        self.classes = list(card.classes)
        self.temperature = card.calibration.temperature
        self.corrections = nn.ModuleList(Correction(matrix) for matrix in card.calibration.corrections)
        self._other_output = card.other_output
        self._normal = card.classes.index(NORMAL) if card.staged else None
        with torch.no_grad():
            features = network(torch.zeros(1, 1, *card.network.framing.size)).pooled.shape[-1]
        self.register_buffer("projection", torch.from_numpy(embedding_directions(features)).float())

    def forward(self, grey: Tensor) -> Tensor:
        return self.answer(grey).logits

    def answer(self, grey: Tensor) -> Answer:
        output = self.network(grey)
        embedding = F.normalize(output.pooled @ self.projection, dim=-1)
        logits, other = split_other(output.logits, self._other_output)
        log_probabilities = logits.log_softmax(1)
        for correction in self.corrections:
            log_probabilities = correction(log_probabilities, embedding)
        other = torch.zeros_like(logits[:, 0]) if self._other_output is None else other[:, 0]
        return Answer(self._tempered(log_probabilities), embedding, output.pooled, other)

    def _tempered(self, log_probabilities: Tensor) -> Tensor:
        """A cascade's stages are tempered one by one."""
        normal = self._normal
        if normal is None:
            return self._softened(log_probabilities)
        diseases = torch.cat([log_probabilities[:, :normal], log_probabilities[:, normal + 1 :]], 1)
        stage_one = self._softened(torch.stack([diseases.logsumexp(1), log_probabilities[:, normal]], 1))
        diseases = stage_one[:, :1] + self._softened(diseases)
        return torch.cat([diseases[:, :normal], stage_one[:, 1:], diseases[:, normal:]], 1)

    def _softened(self, log_probabilities: Tensor) -> Tensor:
        return (log_probabilities / self.temperature).log_softmax(1)


class Correction(nn.Module):
    """This is one adaptation. It moves probability only among the classes that were graded."""

    matrix: Tensor
    graded: Tensor

    def __init__(self, matrix: list[list[float]]) -> None:
        super().__init__()
        self.register_buffer("matrix", torch.tensor(matrix))
        self.register_buffer("graded", self.matrix.any(0))

    def forward(self, log_probabilities: Tensor, embedding: Tensor) -> Tensor:
        shifts = embedding @ self.matrix[:-1] + self.matrix[-1]
        of_graded = log_probabilities.masked_fill(~self.graded, torch.finfo(log_probabilities.dtype).min)
        moved = of_graded.logsumexp(1, keepdim=True) + (of_graded + shifts).log_softmax(1)
        return torch.where(self.graded, moved, log_probabilities)


def load_plain_classifier(model: SavedModel) -> PlainClassifier:
    return PlainClassifier(load_network(model), model.card).eval().requires_grad_()
