"""All that can be known, or refused, before a run starts. Nothing here needs torch."""

from dataclasses import dataclass, replace

from octreview.domain.classes import NORMAL
from octreview.errors import UserError
from octreview.models.card import CascadeSpec
from octreview.models.saved import SavedModel
from octreview.training.config.recipe import Recipe
from octreview.training.data.dataset import TrainingData
from octreview.training.data.fine_tuning import cautions, check_fit, partitions_after
from octreview.training.data.mcsp import Plan, make_plan
from octreview.training.data.protocol import Partition, partitions

SVM_LIMIT = 20_000


@dataclass(frozen=True)
class Prepared:
    data: TrainingData
    recipe: Recipe
    parts: list[Partition]  # one, or one a fold
    plans: list[Plan]  # for each part; none where the recipe does not use the loop
    withheld: int  # scans kept out of the test subset because the model to fine-tune knows them
    cautions: list[str]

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
    kept, key = {} if dealt is None else dealt, f"{recipe.split} {recipe.uses_loop}"

    def usual() -> list[Partition]:
        if key not in kept:
            kept[key] = partitions(data, recipe.split, needs_validation=recipe.uses_loop)
        return kept[key]

    if recipe.start_from:
        check_fit(card := SavedModel.open(recipe.start_from).card, recipe)
        parts, withheld = partitions_after(card, data, recipe, usual)
        remarks = cautions(card, data, parts)
    else:
        parts, withheld, remarks = usual(), 0, []
    plans = [make_plan(part.train, data.labels, part.groups, recipe.schedule) for part in parts if recipe.uses_loop]
    return Prepared(data, recipe, parts, plans, withheld, remarks)


def check_size(recipe: Recipe, scans: int) -> None:
    split = recipe.split
    share = {"holdout": split.shares[0], "folds": 1 - 1 / split.folds, "folders": 1}[split.protocol]
    rows = round(share * scans) * (recipe.heads.augmented_copies + 1)
    if "svm" in recipe.head_kinds and rows > SVM_LIMIT:
        raise UserError(
            f"An RBF SVM's time grows with the square of its {rows:,} training scans; the limit is {SVM_LIMIT:,}. "
            "Use the head mlp or logistic instead (network.head, heads.compare)."
        )
