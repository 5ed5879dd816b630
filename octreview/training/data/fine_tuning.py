"""These rules apply when a run starts from another model: which classes it keeps, and who may be tested."""

from collections.abc import Callable, Sequence

from octreview.domain.classes import ABNORMAL, NORMAL, USUAL_MAPPINGS
from octreview.domain.vocabulary import OTHER
from octreview.errors import UserError
from octreview.models.card import Card, CascadeSpec, TimmSpec
from octreview.training.config.recipe import Recipe
from octreview.training.data.dataset import TrainingData
from octreview.training.data.protocol import Partition, groups_of
from octreview.training.data.split import TEST, VALIDATION, Flags, TooFewPatients, split_few_patients

LEAST_VALIDATION_SHARE = 0.1
# A cascade's heads are valid only for the features that they were fitted to, and only in their own arrangement.
DECIDE_THE_HEADS = ("head", "staged", "resizer", "view", "input_size", "preprocessing")


def check_same_network(card: Card, recipe: Recipe) -> None:
    earlier, new = card.network, recipe.network
    same_backbone = earlier.backbone == new.backbone
    if isinstance(earlier, TimmSpec):
        if not earlier.has_usual_layers or earlier.single_logit or len(earlier.mean) == 1:
            raise UserError(f"{card.name} is not timm's usual {earlier.architecture}, so no recipe can fine-tune it.")
        same_backbone = earlier.architecture == new.architecture
    if not same_backbone or isinstance(earlier, CascadeSpec) != isinstance(new, CascadeSpec):
        raise UserError(
            f"{card.name} ({earlier.kind} on {earlier.backbone}) cannot be fine-tuned by the recipe {recipe.name} "
            f"({new.kind} on {new.backbone}). Choose a recipe for the same network."
        )
    if isinstance(earlier, CascadeSpec) and isinstance(new, CascadeSpec):
        block = earlier.tuned_block
        if block and block != new.tuned_block:
            raise UserError(f"{card.name} has a tuned block. To keep it, set network.tuned_block={block}.")


def keeps_other_diseases(card: Card, recipe: Recipe, data: TrainingData) -> bool:
    """Tell whether a model that says `other` goes on saying it, although no scan is labelled OTHER."""
    if not card.knows_other or recipe.other_diseases is False or recipe.split.protocol == "folds":
        return False
    if OTHER in data.labelled_classes or ABNORMAL in data.labelled_classes:
        return False
    return not isinstance(card.network, CascadeSpec) or not _settings_for_earlier_heads(card, recipe)


def classes_to_keep(card: Card, data: TrainingData) -> tuple[str, ...]:
    """Return the earlier model's classes that no scan has, unless a label takes their place, as AMD does CNV's."""
    covered = set(data.labelled_classes)
    mappings = USUAL_MAPPINGS | data.folder.corrections.mapping
    for label in data.labelled_classes:
        if label not in card.classes:
            covered.update(mappings.get(label, ()))
    if ABNORMAL in covered:
        covered.update(name for name in card.classes if name != NORMAL)
    return tuple(name for name in card.classes if name not in covered and name != ABNORMAL)


def check_can_keep(card: Card, recipe: Recipe, kept_classes: Sequence[str]) -> None:
    """A cascade keeps a class only by training its earlier heads further, so refuse whatever needs new ones."""
    if not kept_classes or not isinstance(card.network, CascadeSpec):
        return
    lacking = f"No scan is {' or '.join(kept_classes)}"
    has_second_stage = not card.staged or len(card.classes) > 2
    if card.network.head != "mlp" or not has_second_stage:
        raise UserError(
            f"{lacking}, and the heads of {card.name} cannot learn without forgetting that. "
            "Add such scans, or use `octreview adapt`."
        )
    if settings := _settings_for_earlier_heads(card, recipe):
        raise UserError(f"{lacking}, so the heads of {card.name} must be kept. Set {', '.join(settings)}.")


def _settings_for_earlier_heads(card: Card, recipe: Recipe) -> list[str]:
    """Return what the recipe would have to set for a cascade's heads to be kept."""
    settings = [
        f"network.{key}={str(getattr(card.network, key)).lower()}"
        for key in DECIDE_THE_HEADS
        if getattr(card.network, key) != getattr(recipe.network, key)
    ]
    if recipe.heads.compare:
        settings.append("heads.compare=[]")
    return settings


def partitions_for_fine_tuning(
    card: Card, data: TrainingData, recipe: Recipe, seen: Flags, usual_partitions: Callable[[], list[Partition]]
) -> tuple[list[Partition], int]:
    """Return partitions that test nobody whom the earlier model has seen, and how many test scans that moved."""
    may_split_again = recipe.split.protocol == "holdout"
    try:
        usual = usual_partitions()
    except TooFewPatients:
        if not may_split_again:
            raise
        return [_partition_of_few_patients(card, data, recipe, seen)], 0
    partitions = [partition.without_testing(seen) for partition in usual]
    untested = [name for partition in partitions for name in _untested_classes(data, partition)]
    if not untested:
        moved = sum(len(before.test) - len(after.test) for before, after in zip(usual, partitions, strict=True))
        return partitions, moved
    if not may_split_again:
        raise _cannot_test(card, f"every {untested[0]} patient of a test subset")
    return [_partition_of_few_patients(card, data, recipe, seen)], 0


def _partition_of_few_patients(card: Card, data: TrainingData, recipe: Recipe, seen: Flags) -> Partition:
    split = recipe.split
    validation_share = split.shares[VALIDATION]
    if recipe.uses_loop:
        validation_share = max(validation_share, LEAST_VALIDATION_SHARE)
    groups = groups_of(data, split.by_scan)
    subsets = split_few_patients(data.labels, groups, seen, validation_share, split.shares[TEST], split.seed)
    if seen.any() and TEST not in subsets:
        raise _cannot_test(card, "all the patients that could be spared")
    if TEST not in subsets or (recipe.uses_loop and VALIDATION not in subsets):
        raise UserError(
            "Too few patients: each class needs one to learn from, with two others to validate and test on."
        )
    return Partition(subsets, groups)


def _cannot_test(card: Card, whom: str) -> UserError:
    return UserError(
        f"{card.name} has learned from {whom}, so the result could not be tested. Add patients, or start from ImageNet."
    )


def _untested_classes(data: TrainingData, partition: Partition) -> list[str]:
    tested = data.count_by_class(partition.test)
    return [name for name in data.labelled_classes if not tested[name]]


def cautions(card: Card, data: TrainingData, partitions: Sequence[Partition]) -> list[str]:
    """Name the classes that the test says nothing of."""
    kept = [
        f"No scan is {name}, so the new model keeps that class from {card.name}, and the test says nothing of it."
        for name in data.kept_classes
        if name != OTHER or not card.knows_other
    ]
    if card.knows_other and not {OTHER, ABNORMAL} & set(data.classes):
        kept.append(f"Unlike {card.name}, the new model gives any other disease one of its own classes.")
    untested = [
        f"No {name} patient can be spared for the test, so it says nothing of {name}."
        for name in _untested_classes(data, partitions[0])
    ]
    return kept + untested
