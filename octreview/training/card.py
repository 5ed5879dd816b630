"""Filling in a model's card from its run."""

from typing import Any

import numpy as np

from octreview.evaluation.metrics import Integers
from octreview.models.card import Card, Estimate, Subset, seen_key
from octreview.models.network import Network
from octreview.models.weights import borrowed_digest
from octreview.training.context import Context
from octreview.training.protocol import Partition
from octreview.training.split import SUBSETS


def new_card(network: Network, partition: Partition, context: Context, name: str) -> Card:
    data, recipe = context.data, context.recipe

    def describe(members: Integers) -> Subset:
        patients = {data.scans[index].patient for index in members}
        counts = np.bincount(data.labels[members], minlength=len(data.classes)).tolist()
        return Subset(
            scans=dict(zip(data.classes, counts, strict=True)), patients=None if "" in patients else len(patients)
        )

    members = dict(zip(SUBSETS, (partition.train, partition.validation, partition.test), strict=True))
    return Card(
        name=recipe.card.name or name,
        network=recipe.network,
        classes=data.classes,
        borrowed_digest=borrowed_digest(network),
        recipe=recipe.name,
        trained_on=recipe.card.trained_on,
        limits=recipe.card.limits,
        subsets={subset: describe(own) for subset, own in members.items() if len(own)},
        patients_may_overlap=partition.may_share_patients(data),
        seen=sorted({seen_key(data.digests[index]) for index in (*partition.train, *partition.validation)}),
    )


def estimates(figures: dict[str, Any]) -> dict[str, Estimate]:
    def estimate(source: dict[str, Any], name: str) -> Estimate:
        low, high = source["intervals"][name] or (None, None)
        return Estimate(value=source[name], low=low, high=high)

    overall = {name: estimate(figures, name) for name in ("balanced_accuracy", "accuracy", "macro_f1")}
    return overall | {f"{name} sensitivity": estimate(own, "sensitivity") for name, own in figures["per_class"].items()}
