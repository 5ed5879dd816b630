"""Filling in a model's card from its run."""

from typing import Any

from octreview.models.card import Card, Estimate, seen_key
from octreview.models.network import Network
from octreview.models.weights import borrowed_digest
from octreview.training.context import Context
from octreview.training.protocol import Partition


def new_card(network: Network, partition: Partition, context: Context, name: str) -> Card:
    data, recipe, earlier = context.data, context.recipe, context.earlier
    # A file with frames in the test subset is known only by its other frames.
    tested = {data.digests[index] for index in partition.test}
    learned = ((data.digests[index], data.scans[index].frame) for index in (*partition.train, *partition.validation))
    seen = {seen_key(digest, frame if digest in tested else None) for digest, frame in learned}
    return Card(
        name=recipe.card.name or name,
        network=recipe.network,
        classes=data.classes,
        borrowed_digest=borrowed_digest(network),
        recipe=recipe.name,
        trained_on=recipe.card.trained_on,
        limits=recipe.card.limits,
        started_from=earlier.card.name if earlier else "",
        subsets=partition.describe(data),
        patients_may_overlap=partition.may_share_patients(data),
        seen=frozenset(seen.union(earlier.card.seen if earlier else ())),
    )


def estimates(figures: dict[str, Any]) -> dict[str, Estimate]:
    def estimate(source: dict[str, Any], name: str) -> Estimate:
        low, high = source["intervals"][name] or (None, None)
        return Estimate(value=source[name], low=low, high=high)

    overall = {name: estimate(figures, name) for name in ("balanced_accuracy", "accuracy", "macro_f1")}
    return overall | {f"{name} sensitivity": estimate(own, "sensitivity") for name, own in figures["per_class"].items()}
