"""A model's card is filled in from its run."""

from octreview.domain.outline import Lesion
from octreview.domain.vocabulary import OTHER
from octreview.models.card import Calibration, Card
from octreview.models.network import Network
from octreview.models.seen import with_training_scans
from octreview.models.weights import borrowed_digest
from octreview.review.project.record import ADJUDICATED
from octreview.scans.near_duplicates import fingerprints_of
from octreview.training.data.protocol import Partition
from octreview.training.fit.context import Context
from octreview.training.runs.run_folder import LABELS

ONE_READER = "one reader's grades"
KINDS_OF_LABEL = {LABELS: "the data set's labels", ADJUDICATED: "adjudicated grades"}


def new_card(network: Network, partition: Partition, context: Context, name: str) -> Card:
    data, recipe, earlier = context.data, context.recipe, context.earlier
    classes = [lesion.name for lesion in Lesion] if recipe.is_segmenter else list(data.classes)
    knows_other = _learns_other_diseases(context)
    if knows_other:
        classes.remove(OTHER)
    is_made = context.made_pictures()  # which the card counts apart, and need not recognise
    card = Card(
        name=recipe.card.name or name,
        network=recipe.network,
        classes=classes,
        knows_other=knows_other,
        borrowed_digest=borrowed_digest(network),
        calibration=Calibration(bm_offset=recipe.bm_offset),
        recipe=recipe.name,
        trained_on=recipe.card.trained_on or _trained_on(context),
        limits=recipe.card.limits or _inherited(context, "limits"),
        started_from=earlier.card.name if earlier else "",
        subsets=partition.describe(data, is_made),
        patients_may_overlap=partition.may_share_patients(data),
        sources=earlier.card.sources if earlier else [],
        seen=earlier.card.seen if earlier else frozenset(),
    )
    learned = [index for index in (*partition.train, *partition.validation) if not is_made[index]]
    scans = [data.scans[index] for index in learned]
    digests = [data.digests[index] for index in learned]
    fingerprints = fingerprints_of(data.folder, scans, context.cache)
    tested_files = {data.digests[index] for index in partition.test}
    return with_training_scans(card, scans, digests, fingerprints, partly_used=tested_files)


def _learns_other_diseases(context: Context) -> bool:
    classes = context.data.classes
    if OTHER not in classes or len(classes) < 3:  # a model needs two classes besides
        return False
    if context.recipe.other_diseases == "inherit":
        return context.earlier is not None and context.earlier.card.knows_other
    return context.recipe.other_diseases


def _trained_on(context: Context) -> str:
    job = context.log.run.job
    kind_of_label = KINDS_OF_LABEL.get(job.reference, ONE_READER)
    if job.from_outlines:
        kind_of_label = "their outlines" if job.reference == LABELS else "one reader's outlines"
    return f"Scans with {kind_of_label}. {_inherited(context, 'trained_on')}".strip()


def _inherited(context: Context, field: str) -> str:
    """The earlier model's credit and warnings hold for what it passes on."""
    if context.earlier is None:
        return ""
    text = getattr(context.earlier.card, field)
    return f"From {context.earlier.card.name}: {text}" if text else ""
