"""One training run, from a folder of scans to a run folder with a model and its test figures."""

from collections.abc import Callable, Sequence
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.evaluation.predictions_file import evaluate_file
from octreview.inference.devices import choose_device
from octreview.inference.prediction import write_predictions
from octreview.inference.predictor import Predictor
from octreview.models.card import Card, Estimate, Subset, seen_key
from octreview.models.moe import BACKBONE, LightMoE
from octreview.models.network import Network
from octreview.models.pretrained import fetch_weights
from octreview.models.saved import SavedModel
from octreview.models.weights import build_network, load_backbone, save_card, save_model
from octreview.parallel import Progress, no_progress
from octreview.scans.folder import ScanFolder
from octreview.scans.labels import labelled
from octreview.scans.scan import Scan
from octreview.storage import write_text
from octreview.training.data import TrainingData, load_data
from octreview.training.events import RunLog
from octreview.training.loop import Trainer
from octreview.training.mcsp import make_plan
from octreview.training.recipe import Recipe
from octreview.training.split import SUBSETS, TEST, TRAIN, VALIDATION, deal, group_scans, write_split


def train(
    folder: ScanFolder,
    scans: Sequence[Scan],
    recipe: Recipe,
    out: Path,
    device_name: str = "auto",
    progress: Progress = no_progress,
    say: Callable[[str], object] = str,
) -> SavedModel:
    """Everything that can refuse the run does so before `out` is made."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} is already in use. Choose a new folder for this run.")
    device = choose_device(device_name)
    data = load_data(folder, labelled(scans), recipe.network.input_size, progress)
    groups = group_scans(data.scans, data.digests, recipe.split.by_scan)
    subsets = deal([scan.label for scan in data.scans], groups, seed=recipe.split.seed)
    plan = make_plan(np.flatnonzero(subsets == TRAIN), data.labels, groups, recipe.schedule)
    network = _starting_network(recipe, data.classes)

    write_text(out / "recipe.json", recipe.model_dump_json(indent=1))
    write_split(out / "split.csv", data.scans, [SUBSETS[index] for index in subsets])
    log = RunLog(out, progress, say)
    log.event(
        "start",
        device=device.type,
        versions={name: version(name) for name in ("octreview", "torch", "timm")},
        unreadable=data.unreadable,
        blocks={name: list(map(len, blocks)) for name, blocks in zip(data.classes, plan.blocks, strict=True)},
        batch_size=plan.batch_size,
        updates=plan.total_updates,
    )
    card = _card(recipe, data, subsets, out)
    trainer = Trainer(network, data, recipe, device, log)
    trainer.fit(plan, np.flatnonzero(subsets == VALIDATION), on_best=lambda: save_model(out / "model", network, card))

    # The only use of the test subset, through the saved file and the code that users predict with.
    test_scans = [data.scans[index] for index in np.flatnonzero(subsets == TEST)]
    with closing(Cache()) as cache:
        predictor = Predictor(SavedModel.open(out), cache, device_name, exact=True)
        write_predictions(out / "test_predictions.csv", card, predictor.predict_all(folder, test_scans, progress))
    figures = evaluate_file(out / "test_predictions.csv")
    log.event("test", patients_may_overlap=card.patients_may_overlap, **figures)
    return save_card(out / "model", card.model_copy(update={"test": _estimates(figures)}))


def _starting_network(recipe: Recipe, classes: list[str]) -> Network:
    torch.manual_seed(recipe.seed)
    network = build_network(recipe.network, classes)
    for module in network.modules():
        if isinstance(module, LightMoE):
            nn.init.constant_(module.restore_norm.weight, recipe.expert_gain)
    if recipe.pretrained:
        load_backbone(network.backbone, fetch_weights(BACKBONE))
    return network


def _card(recipe: Recipe, data: TrainingData, subsets: Integers, out: Path) -> Card:
    def describe(members: Integers) -> Subset:
        patients = {data.scans[index].patient for index in members}
        counts = np.bincount(data.labels[members], minlength=len(data.classes)).tolist()
        return Subset(
            scans=dict(zip(data.classes, counts, strict=True)), patients=None if "" in patients else len(patients)
        )

    return Card(
        name=recipe.card.name or out.resolve().name,
        network=recipe.network,
        classes=data.classes,
        recipe=recipe.name,
        trained_on=recipe.card.trained_on,
        limits=recipe.card.limits,
        subsets={name: describe(np.flatnonzero(subsets == index)) for index, name in enumerate(SUBSETS)},
        patients_may_overlap=recipe.split.by_scan,
        seen=sorted({seen_key(data.digests[index]) for index in np.flatnonzero(subsets != TEST)}),
    )


def _estimates(figures: dict[str, Any]) -> dict[str, Estimate]:
    def estimate(source: dict[str, Any], name: str) -> Estimate:
        low, high = source["intervals"][name] or (None, None)
        return Estimate(value=source[name], low=low, high=high)

    overall = {name: estimate(figures, name) for name in ("balanced_accuracy", "accuracy", "macro_f1")}
    return overall | {f"{name} sensitivity": estimate(own, "sensitivity") for name, own in figures["per_class"].items()}
