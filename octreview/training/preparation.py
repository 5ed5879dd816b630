"""All that can be known, or refused, before a run starts. Nothing here needs torch."""

from dataclasses import dataclass, replace

import numpy as np

from octreview.errors import UserError
from octreview.models.card import CascadeSpec
from octreview.models.saved import SavedModel
from octreview.models.seen import seen_by
from octreview.scans.scan import NORMAL
from octreview.training.data import TrainingData
from octreview.training.mcsp import Plan, make_plan
from octreview.training.protocol import Partition, partitions
from octreview.training.recipe import Recipe

SVM_LIMIT = 20_000


@dataclass(frozen=True)
class Prepared:
    data: TrainingData
    recipe: Recipe
    parts: list[Partition]  # one, or one a fold
    plans: list[Plan]  # for each part; none where the recipe does not use the loop
    withheld: int  # scans kept out of the test subset because the model to fine-tune knows them

    @property
    def patients_may_overlap(self) -> bool:
        return any(part.may_share_patients(self.data) for part in self.parts)


def prepare(data: TrainingData, recipe: Recipe, dealt: dict[str, list[Partition]] | None = None) -> Prepared:
    """`dealt` keeps splits between calls on the same scans, since dealing a large set takes seconds."""
    data = replace(data, binary=recipe.normal_against_abnormal)
    if len(data.classes) < 2:
        found = ", ".join(data.classes) or "none"
        raise UserError(f"Training needs readable scans of two classes or more. Found: {found}.")
    if isinstance(recipe.network, CascadeSpec) and recipe.network.staged and NORMAL not in data.classes:
        raise UserError("The cascade's first stage needs NORMAL scans. Without them, set network.staged=false.")
    dealt = {} if dealt is None else dealt
    if (key := f"{recipe.split} {recipe.uses_loop}") not in dealt:
        dealt[key] = partitions(data, recipe.split, needs_validation=recipe.uses_loop)
    parts = _untouched_by_earlier_model(dealt[key], data, recipe) if recipe.start_from else dealt[key]
    withheld = sum(len(before.test) - len(after.test) for before, after in zip(dealt[key], parts, strict=True))
    plans = [make_plan(part.train, data.labels, part.groups, recipe.schedule) for part in parts if recipe.uses_loop]
    return Prepared(data, recipe, parts, plans, withheld)


def check_size(recipe: Recipe, scans: int) -> None:
    split = recipe.split
    share = {"holdout": split.shares[0], "folds": 1 - 1 / split.folds, "folders": 1}[split.protocol]
    rows = round(share * scans) * (recipe.heads.augmented_copies + 1)
    if "svm" in recipe.head_kinds and rows > SVM_LIMIT:
        raise UserError(
            f"An RBF SVM's time grows with the square of its {rows:,} training scans; the limit is {SVM_LIMIT:,}. "
            "Use the head mlp or logistic instead (network.head, heads.compare)."
        )


def _untouched_by_earlier_model(parts: list[Partition], data: TrainingData, recipe: Recipe) -> list[Partition]:
    card = SavedModel.open(recipe.start_from).card
    theirs, ours = card.network, recipe.network
    if theirs.backbone != ours.backbone or isinstance(theirs, CascadeSpec) != isinstance(ours, CascadeSpec):
        raise UserError(
            f"{card.name} ({theirs.kind} on {theirs.backbone}) cannot be fine-tuned by the recipe {recipe.name} "
            f"({ours.kind} on {ours.backbone}). Choose a recipe for the same network."
        )
    if isinstance(theirs, CascadeSpec) and theirs.tuned_block not in (0, getattr(ours, "tuned_block", 0)):
        raise UserError(f"{card.name} has a tuned block. To keep it, set network.tuned_block={theirs.tuned_block}.")
    known = np.array(seen_by(card, data.scans, data.digests))
    parts = [part.testing_none_of(known) for part in parts]
    for part in parts:
        if untested := sorted(set(range(len(data.classes))) - set(data.labels[part.test])):
            raise UserError(
                f"{card.name} has learned from every {data.classes[untested[0]]} patient of the test subset, so the "
                "result could not be tested. Add new patients, or start from ImageNet."
            )
    return parts
