"""Carrying a run from wherever it stands to a tested model or cross-validated predictions."""

from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import torch

from octreview.cache import Cache
from octreview.evaluation.predictions_file import evaluate_file
from octreview.inference.devices import choose_device, use_every_core
from octreview.inference.prediction import write_predictions
from octreview.inference.predictor import Predictor
from octreview.models.cascade import Cascade
from octreview.models.pretrained import fetch_weights
from octreview.models.saved import SavedModel
from octreview.models.weights import check_backbone, save_card, save_model
from octreview.training.card import estimates, new_card
from octreview.training.cascade import fit_cascade
from octreview.training.context import Context
from octreview.training.cost import log_cost
from octreview.training.cross_validation import cross_validate
from octreview.training.data import with_pixels
from octreview.training.events import RunLog
from octreview.training.loop import Trainer
from octreview.training.protocol import Partition
from octreview.training.start import starting_network


@dataclass(frozen=True)
class Finished:
    patients_may_overlap: bool
    model: SavedModel | None  # cross-validation measures a recipe and keeps no model
    fold_predictions: dict[tuple[str, str], Path]  # by (task, method)


def train(log: RunLog, device_name: str) -> Finished:
    recipe, device = log.run.recipe, choose_device(device_name)
    use_every_core()
    data, parts = log.run.data()
    overlap = any(part.may_share_patients(data) for part in parts)
    log.event(
        "start",
        device=device.type,
        threads=torch.get_num_threads(),
        versions={name: version(name) for name in ("octreview", "torch", "timm", "scikit-learn", "numpy", "pillow")},
        unreadable=data.unreadable,
        patients_may_overlap=overlap,
    )
    check_backbone(recipe.network.backbone)
    weights = fetch_weights(recipe.network.backbone, log.progress) if recipe.needs_imagenet else None
    earlier = SavedModel.open(recipe.start_from) if recipe.start_from else None
    data = with_pixels(data, recipe.network.input_size, log.scan_progress)
    context = Context(data, recipe, device, log, weights, earlier, log.run.checkpoints / "last.safetensors")
    if recipe.split.protocol == "folds":
        return Finished(overlap, None, cross_validate(parts, context))
    return Finished(overlap, _train_and_test(parts[0], context), {})


def _train_and_test(partition: Partition, context: Context) -> SavedModel:
    network, run, data = starting_network(context), context.log.run, context.data
    card = new_card(network, partition, context, name=run.path.resolve().name)
    if isinstance(network, Cascade):
        fit_cascade(network, partition, context)
    else:
        Trainer(network, context).fit(partition, on_best=lambda: save_model(run.model, network, card))
    card.stopped_early = context.log.stopped_early
    model = save_model(run.model, network, card)

    # The only use of the test subset, through the saved file and the code that users predict with.
    with closing(Cache()) as cache:
        predictor = Predictor(model, cache, str(context.device), exact=True)
        tested = [data.scans[index] for index in partition.test]
        outcomes = list(predictor.predict_all(data.folder, tested, context.log.scan_progress))
    for index, outcome in zip(partition.test, outcomes, strict=True):
        data.check_unchanged(index, outcome.digest)
    write_predictions(run.test_predictions, card, outcomes)
    figures = evaluate_file(run.test_predictions)
    context.log.event(
        "test", patients_may_overlap=card.patients_may_overlap, stopped_early=card.stopped_early, **figures
    )
    if run.job.in_study:
        log_cost(network, "", context)
    return save_card(run.model, card.model_copy(update={"test": estimates(figures)}))
