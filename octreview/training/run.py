"""One training run, from a folder of scans to a run folder with a tested model or cross-validated predictions."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.evaluation.predictions_file import evaluate_file
from octreview.inference.devices import choose_device
from octreview.inference.prediction import write_predictions
from octreview.inference.predictor import Predictor
from octreview.models.card import CascadeSpec
from octreview.models.cascade import Cascade
from octreview.models.pretrained import fetch_weights
from octreview.models.saved import SavedModel
from octreview.models.weights import check_backbone, save_card, save_model
from octreview.parallel import Progress, no_progress
from octreview.scans.folder import ScanFolder
from octreview.scans.labels import labelled
from octreview.scans.scan import NORMAL, Scan
from octreview.storage import write_text
from octreview.training.card import estimates, new_card
from octreview.training.cascade import fit_cascade
from octreview.training.context import Context
from octreview.training.cross_validation import cross_validate
from octreview.training.data import load_data
from octreview.training.events import RunLog
from octreview.training.heads import check_heads
from octreview.training.loop import Trainer
from octreview.training.mcsp import make_plan
from octreview.training.protocol import Partition, partitions
from octreview.training.recipe import Recipe
from octreview.training.split import write_split
from octreview.training.start import starting_network


@dataclass(frozen=True)
class Finished:
    scans: int  # those that were labelled and readable
    patients_may_overlap: bool
    model: SavedModel | None  # cross-validation measures a recipe and keeps no model
    fold_predictions: dict[tuple[str, str], Path]  # by (task, method)


def train(
    folder: ScanFolder,
    scans: Sequence[Scan],
    recipe: Recipe,
    out: Path,
    device_name: str = "auto",
    progress: Progress = no_progress,
    say: Callable[[str], object] = str,
) -> Finished:
    """What can be refused is refused before `out` is made."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} is already in use. Choose a new folder for this run.")
    device, scans = choose_device(device_name), labelled(scans)
    _check_network(recipe, scans)
    data = load_data(folder, scans, recipe.network.input_size, recipe.normal_against_abnormal, progress)
    parts = partitions(data, recipe.split, needs_validation=recipe.uses_loop)
    for part in parts if recipe.uses_loop else ():
        make_plan(part.train, data.labels, part.groups, recipe.schedule)
    weights = fetch_weights(recipe.network.backbone, progress) if recipe.pretrained else None
    context = Context(data, recipe, device, RunLog(out, progress, say), weights)
    overlap = any(part.may_share_patients(data) for part in parts)

    write_text(out / "recipe.json", recipe.model_dump_json(indent=1))
    versions = {name: version(name) for name in ("octreview", "torch", "timm", "scikit-learn")}
    context.log.event(
        "start", device=device.type, versions=versions, unreadable=data.unreadable, patients_may_overlap=overlap
    )
    if recipe.split.protocol == "folds":
        for number, part in enumerate(parts, 1):
            write_split(out / f"split-{number}.csv", data.scans, part.names)
        return Finished(len(data.scans), overlap, None, cross_validate(parts, context, out))
    write_split(out / "split.csv", data.scans, parts[0].names)
    return Finished(len(data.scans), overlap, _train_and_test(parts[0], context, out), {})


def _check_network(recipe: Recipe, scans: Sequence[Scan]) -> None:
    check_backbone(recipe.network.backbone)
    if isinstance(recipe.network, CascadeSpec):
        split = recipe.split
        share = {"holdout": split.shares[0], "folds": 1 - 1 / split.folds, "folders": 1}[split.protocol]
        check_heads(recipe.head_kinds, round(share * len(scans)) * (recipe.heads.augmented_copies + 1))
        if recipe.network.staged and all(scan.label != NORMAL for scan in scans):
            raise UserError("The cascade's first stage needs NORMAL scans. Without them, set network.staged=false.")


def _train_and_test(partition: Partition, context: Context, out: Path) -> SavedModel:
    network = starting_network(context)
    card = new_card(network, partition, context, name=out.resolve().name)
    if isinstance(network, Cascade):
        fit_cascade(network, partition, context)
        save_model(out / "model", network, card)
    else:
        Trainer(network, context).fit(partition, on_best=lambda: save_model(out / "model", network, card))

    # The only use of the test subset, through the saved file and the code that users predict with.
    tested = [context.data.scans[index] for index in partition.test]
    with closing(Cache()) as cache:
        predictor = Predictor(SavedModel.open(out), cache, str(context.device), exact=True)
        outcomes = predictor.predict_all(context.data.folder, tested, context.log.progress)
        write_predictions(out / "test_predictions.csv", card, outcomes)
    figures = evaluate_file(out / "test_predictions.csv")
    context.log.event("test", patients_may_overlap=card.patients_may_overlap, **figures)
    return save_card(out / "model", card.model_copy(update={"test": estimates(figures)}))
