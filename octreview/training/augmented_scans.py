"""A few of a run's training scans show what its augmentation will do, by the very functions that train."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from octreview.domain.classes import NORMAL
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.imaging.depth import Pixels
from octreview.models.network import as_input
from octreview.support.parallel import no_progress
from octreview.training.data.augment import augment
from octreview.training.data.preparation import Prepared
from octreview.training.segmenter.augment import augment_outlined
from octreview.training.segmenter.examples import Examples
from octreview.training.segmenter.scans import OutlinedScans

SHOWN = 4


class AugmentedScan(NamedTuple):
    label: str
    framed: Pixels  # as the network gets it in prediction
    augmented: Pixels | None  # None where the recipe augments nothing


def augmented_scans(prepared: Prepared, draw: int) -> list[AugmentedScan]:
    """Return training scans of each class in turn. Each `draw` gives others, and none is of the test subset."""
    indices = _of_each_class(prepared, np.random.default_rng(draw))
    labels = [prepared.data.classes[label] for label in prepared.data.labels[indices]]
    augmented: Tensor | None
    if prepared.recipe.is_segmenter:
        frames, augmented = _for_segmenter(prepared, indices)
    else:
        frames, augmented = _for_classifier(prepared, indices, labels, draw)
    if augmented is None:
        return [AugmentedScan(label, frame, None) for label, frame in zip(labels, frames, strict=True)]
    pictures = (255 * augmented[:, 0]).round().to(torch.uint8).numpy()
    return [AugmentedScan(*parts) for parts in zip(labels, frames, pictures, strict=True)]


def _of_each_class(prepared: Prepared, random: np.random.Generator) -> Integers:
    shuffled = random.permutation(prepared.parts[0].train)
    labels = prepared.data.labels[shuffled]
    turns = np.empty(len(shuffled), int)
    for label in np.unique(labels):
        turns[labels == label] = np.arange((labels == label).sum())
    chosen = shuffled[np.argsort(turns, kind="stable")[:SHOWN]]
    return chosen[np.argsort(prepared.data.labels[chosen], kind="stable")]


def _for_classifier(
    prepared: Prepared, indices: Integers, labels: list[str], draw: int
) -> tuple[Pixels, Tensor | None]:
    recipe, data = prepared.recipe, prepared.data
    framed = []
    for reading in data.folder.read_all([data.scans[index] for index in indices], recipe.network.framing):
        if reading.pixels is None:
            raise UserError(f"{reading.scan.path} can no longer be read: {reading.problem}.")
        framed.append(reading.pixels)
    frames = np.stack(framed)
    if not recipe.uses_loop and not recipe.heads.augmented_copies:
        return frames, None
    # The copies that a cascade's heads learn from are made without regard to their class.
    normal = torch.tensor([label == NORMAL for label in labels]) if recipe.uses_loop else None
    random = torch.Generator().manual_seed(draw)
    return frames, augment(as_input(torch.from_numpy(frames)), recipe.augmentation, random, normal)


def _for_segmenter(prepared: Prepared, indices: Integers) -> tuple[Pixels, Tensor]:
    examples = Examples(OutlinedScans(prepared.data, prepared.recipe), indices, no_progress)
    numbers = np.arange(len(indices))
    stored, targets = examples.batch(numbers)
    augmented, _ = augment_outlined(as_input(stored), targets, examples.height, prepared.recipe.augmentation)
    return examples.frames(numbers.tolist()), augmented
