"""This module carries a run from wherever it stands to a tested model or to cross-validated predictions."""

import math
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import torch

from octreview.cache import Cache
from octreview.domain.classes import class_of
from octreview.domain.prediction import Outcome
from octreview.evaluation.predictions_file import evaluate_file
from octreview.inference.answers import UNCALIBRATED, write_predictions
from octreview.inference.backends.proof import DeviceFailed
from octreview.inference.devices import CPU, choose_device
from octreview.inference.notices import announce, listening
from octreview.inference.predictor import Predictor
from octreview.inference.robustness import measure_robustness
from octreview.inference.runners.threads import use_every_core
from octreview.models.card import Calibration
from octreview.models.cascade import Cascade
from octreview.models.pretrained import fetch_weights
from octreview.models.saved import SavedModel, save_card
from octreview.models.weights import check_backbone, save_model
from octreview.training.calibrate.gate import fit_gate
from octreview.training.calibrate.temperature import calibrate
from octreview.training.card import new_card
from octreview.training.cascade.pipeline import fit_cascade
from octreview.training.cross_validation import cross_validate
from octreview.training.data.fine_tuning import cautions
from octreview.training.data.pixels import RunPixels
from octreview.training.data.protocol import Partition
from octreview.training.estimates import estimates
from octreview.training.fit.context import Context
from octreview.training.fit.cost import log_cost
from octreview.training.fit.loop import Trainer
from octreview.training.fit.start import starting_network
from octreview.training.runs.events import RunLog
from octreview.training.segmenter.pipeline import train_segmenter

ROBUSTNESS_SCANS = 500
LOGGED_PACKAGES = ("octreview", "torch", "timm", "scikit-learn", "numpy", "pillow")


@dataclass(frozen=True)
class Finished:
    patients_may_overlap: bool
    model: SavedModel | None  # cross-validation measures a recipe and keeps no model
    fold_predictions: dict[tuple[str, str], Path]  # by (task, method)


def train(log: RunLog, device_name: str) -> Finished:
    with listening(log.note):
        try:
            return _train_on(choose_device(device_name), log)
        except DeviceFailed as failure:
            if log.run.job.device != "auto":
                raise
            announce(f"{failure} Training goes on with the CPU.")
        return _train_on(CPU, log)


def _train_on(device: torch.device, log: RunLog) -> Finished:
    recipe = log.run.recipe
    use_every_core()
    data, partitions = log.run.data()
    overlap = any(partition.may_share_patients(data) for partition in partitions)
    log.event(
        "start",
        device=device.type,
        threads=torch.get_num_threads(),
        versions={name: version(name) for name in LOGGED_PACKAGES},
        unreadable=data.unreadable,
        patients_may_overlap=overlap,
    )
    check_backbone(recipe.network.backbone)
    weights = fetch_weights(recipe.network.backbone, log.progress) if recipe.needs_imagenet else None
    earlier = SavedModel.open_any(recipe.start_from) if recipe.start_from else None
    if earlier and not recipe.is_segmenter:
        for caution in cautions(earlier.card, data, partitions):
            log.note(caution)
    with closing(Cache()) as cache:
        pixels = RunPixels(data, recipe.network.framing, cache, device)
        checkpoint = log.run.checkpoints / "last.safetensors"
        context = Context(data, recipe, device, log, weights, earlier, checkpoint, cache, pixels)
        if recipe.is_segmenter:
            return Finished(overlap, train_segmenter(partitions[0], context), {})
        pixels.load(log.scan_progress)
        if recipe.split.protocol == "folds":
            return Finished(overlap, None, cross_validate(partitions, context))
        return Finished(overlap, _train_and_test(partitions[0], context), {})


def _train_and_test(partition: Partition, context: Context) -> SavedModel:
    run = context.log.run
    model = _train_model(partition, context)
    card = model.card
    if run.job.in_study:  # its rows must be scored on the same scans, and uncalibrated as in the papers
        model = SavedModel(model.folder, card.model_copy(update={"calibration": UNCALIBRATED}))
    outcomes = _predict_test_subset(model, partition, context)
    write_predictions(run.test_predictions, card, outcomes)
    figures = evaluate_file(run.test_predictions)
    context.log.event(
        "test", patients_may_overlap=card.patients_may_overlap, stopped_early=card.stopped_early, **figures
    )
    card.test = estimates(figures)
    card.test_without_class = figures["no_call"]
    if context.earlier:
        _compare_with(context.earlier, outcomes, context)
    if context.recipe.test_robustness:
        sample = [outcome.scan for outcome in outcomes[:: math.ceil(len(outcomes) / ROBUSTNESS_SCANS)]]
        with closing(Predictor(model, context.cache, str(context.device))) as predictor:
            card.robustness = measure_robustness(predictor, context.data.folder, sample, context.log.progress)
    return save_card(run.model, card)


def _train_model(partition: Partition, context: Context) -> SavedModel:
    run = context.log.run
    network = starting_network(context)
    card = new_card(network, partition, context, name=run.path.resolve().name)
    # The gate comes first, so that a model that is taken from a run in progress has one.
    gate, familiar_above = fit_gate(partition.train, context)
    card.calibration = Calibration(familiar_above=familiar_above)
    torch.manual_seed(context.recipe.seed)
    if isinstance(network, Cascade):
        fit_cascade(network, partition, context)
    else:
        Trainer(network, partition, context).fit(
            on_best=lambda: save_model(run.model, network, gate, card, context.recipe.saved_bits)
        )
    card.stopped_early = context.log.stopped_early
    card.calibration = calibrate(network, card, partition, context)
    model = save_model(run.model, network, gate, card, context.recipe.saved_bits)
    if run.job.in_study:
        log_cost(network, "", context)
    network.cpu()  # from here on, only the predictors' own thread uses the GPU
    return model


def _predict_test_subset(model: SavedModel, partition: Partition, context: Context) -> list[Outcome]:
    """This is the only use of the test subset. It goes through the saved file and the code that users predict with."""
    data = context.data
    scans = [data.scans[index] for index in partition.test]
    with closing(Predictor(model, context.cache, str(context.device), exact=True)) as predictor:
        outcomes = list(predictor.predict_all(data.folder, scans, context.log.scan_progress))
    for index, outcome in zip(partition.test, outcomes, strict=True):
        data.check_unchanged(index, outcome.digest)
    return outcomes


def _compare_with(earlier: SavedModel, outcomes: list[Outcome], context: Context) -> None:
    """Give counts, since the few test scans of a fine-tuning would make percentages look surer than they are."""
    scans = [outcome.scan for outcome in outcomes]
    known = earlier.card.classes
    if any(class_of(scan.label, known) not in known for scan in scans):
        return  # it cannot be right about a class that it lacks
    with closing(Predictor(earlier, context.cache, str(context.device))) as predictor:
        earlier_outcomes = list(predictor.predict_all(context.data.folder, scans, context.log.scan_progress))
    context.log.note(
        f"Of the {len(scans):,} test scans it calls {_count_right(outcomes, context.data.classes):,} right; "
        f"{earlier.card.name}, which it started from, calls {_count_right(earlier_outcomes, earlier.card.classes):,}."
    )


def _count_right(outcomes: list[Outcome], classes: list[str]) -> int:
    return sum(
        outcome.prediction.call == class_of(outcome.scan.label, classes) for outcome in outcomes if outcome.prediction
    )
