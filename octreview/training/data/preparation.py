"""Preparation works out all that can be known, or refused, before a run starts. Nothing here needs torch."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from octreview.cache import Cache
from octreview.domain.classes import NORMAL
from octreview.domain.scan import Scan
from octreview.domain.vocabulary import OTHER
from octreview.errors import UserError
from octreview.models.card import CascadeSpec
from octreview.models.saved import SavedModel
from octreview.models.seen import seen_in_folder
from octreview.support.parallel import Progress
from octreview.training.config.recipe import Recipe
from octreview.training.data import fine_tuning
from octreview.training.data.dataset import TrainingData
from octreview.training.data.given import DrawnBy
from octreview.training.data.mcsp import Plan, make_plan
from octreview.training.data.protocol import Partition, make_partitions
from octreview.training.data.segmenter_split import segmenter_partition, with_checked_outlines
from octreview.training.data.split import TRAIN, Flags

SVM_LIMIT = 20_000


@dataclass(frozen=True)
class Prepared:
    data: TrainingData
    recipe: Recipe
    parts: list[Partition]  # one, or one for each fold
    plans: list[Plan]  # one for each part; none where the training loop is not used
    withheld: int  # scans kept out of the test subset because the model to fine-tune has seen them
    cautions: list[str]

    @property
    def patients_may_overlap(self) -> bool:
        return any(partition.may_share_patients(self.data) for partition in self.parts)


class Preparer:
    """This prepares runs on one set of scans. It remembers their splits, since splitting a large set takes seconds."""

    def __init__(self, data: TrainingData, unlabelled: Sequence[Scan], drawn_by: DrawnBy | None = None) -> None:
        self.data = data
        self._drawn_by = drawn_by
        self._unlabelled = unlabelled
        self._seen_by_model: dict[tuple[str, str], Flags] = {}
        self._partitions: dict[str, list[Partition]] = {}
        self._with_outlines: dict[str, TrainingData] = {}

    def prepare(self, recipe: Recipe, progress: Progress) -> Prepared:
        if recipe.is_segmenter:
            return self._prepare_segmenter(recipe, progress)
        data = replace(self.data, binary=recipe.normal_against_abnormal)
        if len(data.classes) < 2:
            found = ", ".join(data.classes) or "none"
            raise UserError(f"Training needs readable scans of two classes or more. Found: {found}.")
        if recipe.start_from:
            return self._prepare_fine_tuning(data, recipe, progress)
        _check_normal_class(data, recipe)
        partitions = self._usual_partitions(data, recipe)
        return Prepared(data, recipe, partitions, _plans(data, recipe, partitions), withheld=0, cautions=[])

    def _prepare_segmenter(self, recipe: Recipe, progress: Progress) -> Prepared:
        key = f"{recipe.masks} {bool(recipe.start_from)}"
        if key not in self._with_outlines:
            self._with_outlines[key] = with_checked_outlines(self.data, recipe, progress, self._drawn_by)
        data = self._with_outlines[key]
        seen = np.zeros(len(self.data.scans), bool)
        if recipe.start_from:
            earlier = SavedModel.open_segmenter(recipe.start_from)
            fine_tuning.check_same_network(earlier.card, recipe)
            seen = self._seen(earlier, progress)
        partition = segmenter_partition(data, recipe, seen)
        return Prepared(data, recipe, [partition], plans=[], withheld=0, cautions=[])

    def _prepare_fine_tuning(self, data: TrainingData, recipe: Recipe, progress: Progress) -> Prepared:
        earlier = SavedModel.open(recipe.start_from)
        card = earlier.card
        fine_tuning.check_same_network(card, recipe)
        kept_classes = fine_tuning.classes_to_keep(card, data)
        fine_tuning.check_can_keep(card, recipe, kept_classes)
        if fine_tuning.keeps_other_diseases(card, recipe, data):
            kept_classes = (*kept_classes, OTHER)
        data = replace(data, kept_classes=kept_classes)
        _check_normal_class(data, recipe)
        seen = self._seen(earlier, progress)
        usual = partial(self._usual_partitions, data, recipe)
        partitions, withheld = fine_tuning.partitions_for_fine_tuning(card, data, recipe, seen, usual)
        cautions = fine_tuning.cautions(card, data, partitions)
        return Prepared(data, recipe, partitions, _plans(data, recipe, partitions), withheld, cautions)

    def _seen(self, model: SavedModel, progress: Progress) -> Flags:
        """The unlabelled scans are looked at too, since a training scan among them shows whose the others are."""
        key = (model.source, model.card.files_digest)
        if key not in self._seen_by_model:
            scans = [*self.data.scans, *self._unlabelled]
            with closing(Cache()) as cache:
                seen = seen_in_folder(model.card, self.data.folder, scans, cache, progress)
            self._seen_by_model[key] = np.array(seen[: len(self.data.scans)])
        return self._seen_by_model[key]

    def _usual_partitions(self, data: TrainingData, recipe: Recipe) -> list[Partition]:
        key = f"{recipe.split} {recipe.uses_loop}"
        if key not in self._partitions:
            self._partitions[key] = make_partitions(data, recipe.split, needs_validation=recipe.uses_loop)
        return self._partitions[key]


def _check_normal_class(data: TrainingData, recipe: Recipe) -> None:
    if isinstance(recipe.network, CascadeSpec) and recipe.network.staged and NORMAL not in data.classes:
        raise UserError("The cascade's first stage needs NORMAL scans. Without them, set network.staged=false.")


def _plans(data: TrainingData, recipe: Recipe, partitions: list[Partition]) -> list[Plan]:
    only_heads_learn = isinstance(recipe.network, CascadeSpec) and bool(data.kept_classes)
    if only_heads_learn or not recipe.uses_loop:
        return []
    return [make_plan(partition.train, data.labels, partition.groups, recipe.schedule) for partition in partitions]


def check_size(recipe: Recipe, scan_count: int) -> None:
    """Refuse a training set that is too large for the recipe's heads."""
    split = recipe.split
    training_share = {"holdout": split.shares[TRAIN], "folds": 1 - 1 / split.folds, "folders": 1}[split.protocol]
    rows = round(training_share * scan_count) * (recipe.heads.augmented_copies + 1)
    if "svm" in recipe.head_kinds and rows > SVM_LIMIT:
        raise UserError(
            f"An RBF SVM's time grows with the square of its {rows:,} training scans; the limit is {SVM_LIMIT:,}. "
            "Use the head mlp or logistic instead (network.head, heads.compare)."
        )
