"""Filling in a model's card from its run."""

from octreview.models.card import Card, seen_key
from octreview.models.network import Network
from octreview.models.seen import source_of
from octreview.models.weights import borrowed_digest
from octreview.review.project.record import ADJUDICATED
from octreview.training.data.protocol import Partition
from octreview.training.fit.context import Context
from octreview.training.runs.request import LABELS

ONE_READER = "one reader's grades"


def new_card(network: Network, partition: Partition, context: Context, name: str) -> Card:
    data, recipe, earlier = context.data, context.recipe, context.earlier
    # A file with frames in the test subset is known only by its other frames.
    tested = {data.digests[index] for index in partition.test}
    learned = (*partition.train, *partition.validation)
    scans, digests = [data.scans[index] for index in learned], [data.digests[index] for index in learned]
    seen = {
        seen_key(digest, scan.frame if digest in tested else None) for scan, digest in zip(scans, digests, strict=True)
    }
    return Card(
        name=recipe.card.name or name,
        network=recipe.network,
        classes=data.classes,
        borrowed_digest=borrowed_digest(network),
        recipe=recipe.name,
        trained_on=recipe.card.trained_on or _trained_on(context),
        limits=recipe.card.limits or _inherited(context, "limits"),
        started_from=earlier.card.name if earlier else "",
        subsets=partition.describe(data),
        patients_may_overlap=partition.may_share_patients(data),
        sources=[source_of(scans, digests), *(earlier.card.sources if earlier else ())],
        seen=frozenset(seen.union(earlier.card.seen if earlier else ())),
    )


def _trained_on(context: Context) -> str:
    kinds = {LABELS: "the data set's labels", ADJUDICATED: "adjudicated grades"}
    own = f"Scans with {kinds.get(context.log.run.job.reference, ONE_READER)}."
    return f"{own} {_inherited(context, 'trained_on')}".strip()


def _inherited(context: Context, field: str) -> str:
    """The first model's credit and warnings hold for what it passes on."""
    card = context.earlier.card if context.earlier else None
    return f"From {card.name}: {text}" if card and (text := getattr(card, field)) else ""
