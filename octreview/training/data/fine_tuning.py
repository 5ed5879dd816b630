"""What changes when a run starts from another model: who may be tested, and what its user should know."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from octreview.errors import UserError
from octreview.models.card import Card, CascadeSpec
from octreview.models.seen import seen_by
from octreview.training.config.recipe import Recipe
from octreview.training.data.dataset import TrainingData
from octreview.training.data.protocol import Partition
from octreview.training.data.split import TEST, TRAIN, VALIDATION, TooFewPatients, group_scans

LEAST_VALIDATION_SHARE = 0.1


def check_fit(card: Card, recipe: Recipe) -> None:
    theirs, ours = card.network, recipe.network
    if theirs.backbone != ours.backbone or isinstance(theirs, CascadeSpec) != isinstance(ours, CascadeSpec):
        raise UserError(
            f"{card.name} ({theirs.kind} on {theirs.backbone}) cannot be fine-tuned by the recipe {recipe.name} "
            f"({ours.kind} on {ours.backbone}). Choose a recipe for the same network."
        )
    if isinstance(theirs, CascadeSpec) and theirs.tuned_block not in (0, getattr(ours, "tuned_block", 0)):
        raise UserError(f"{card.name} has a tuned block. To keep it, set network.tuned_block={theirs.tuned_block}.")


def partitions_after(
    card: Card, data: TrainingData, recipe: Recipe, usual: Callable[[], list[Partition]]
) -> tuple[list[Partition], int]:
    """The usual ones, less the test patients that the model knows; with the number of scans so moved."""
    known, holdout = np.array(seen_by(card, data.scans, data.digests)), recipe.split.protocol == "holdout"
    try:
        parts = [part.testing_none_of(known) for part in usual()]
    except TooFewPatients:
        if not holdout:
            raise
    else:
        if not (untested := [name for part in parts for name in _untested(data, part)]):
            return parts, sum(len(before.test) - len(after.test) for before, after in zip(usual(), parts, strict=True))
        if not holdout:
            raise UserError(_untestable(card, f"every {untested[0]} patient of a test subset"))
    part = _sparing_partition(data, recipe, known)
    if known.any() and not len(part.test):
        raise UserError(_untestable(card, "all the patients that could be spared"))
    if not len(part.test) or (recipe.uses_loop and not len(part.validation)):
        raise UserError(
            "Too few patients: each class needs one to learn from, with two others to validate and test on."
        )
    return [part], 0


def _untestable(card: Card, whom: str) -> str:
    return (
        f"{card.name} has learned from {whom}, so the result could not be tested. Add patients, or start from ImageNet."
    )


def _sparing_partition(data: TrainingData, recipe: Recipe, known: NDArray[np.bool_]) -> Partition:
    """For a few dozen grades, where a class may have no patient to spare: it is then learned but not tested."""
    split = recipe.split
    groups = group_scans(data.scans, data.digests, split.by_scan)
    sizes = np.zeros((groups.max() + 1, len(data.classes)), np.int64)
    np.add.at(sizes, (groups, data.labels), 1)
    totals, familiar, subsets = sizes.sum(0), np.isin(range(len(sizes)), groups[known]), np.full(len(sizes), TRAIN)
    left, order = totals.copy(), np.random.default_rng(split.seed).permutation(len(sizes))
    validated = max(split.shares[VALIDATION], LEAST_VALIDATION_SHARE * recipe.uses_loop)
    for subset, share in ((TEST, split.shares[TEST]), (VALIDATION, validated)):
        wanted = share * totals
        for group in order:
            free = subsets[group] == TRAIN and not (subset == TEST and familiar[group])
            if free and (wanted[sizes[group] > 0] > 0).any() and (left > sizes[group]).all():
                subsets[group], left, wanted = subset, left - sizes[group], wanted - sizes[group]
    return Partition(subsets[groups], groups)


def _untested(data: TrainingData, part: Partition) -> list[str]:
    return [name for index, name in enumerate(data.classes) if index not in data.labels[part.test]]


def cautions(card: Card, data: TrainingData, parts: Sequence[Partition]) -> list[str]:
    lost = [name for name in card.classes if name not in data.classes and not data.binary]
    return [
        *(f"No scan is {name}, so unlike {card.name} the new model will never call it." for name in lost),
        *(
            f"No {name} patient can be spared for the test, so it says nothing of {name}."
            for name in _untested(data, parts[0])
        ),
    ]
