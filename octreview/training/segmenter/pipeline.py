"""This carries a segmenter's run from its first weights to a tested model."""

from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from octreview.domain.outline import Outline
from octreview.evaluation.outlines import FIGURES, in_words, pooled, with_intervals
from octreview.inference.outliner import Outliner
from octreview.models.card import Estimate
from octreview.models.saved import SavedModel, save_card
from octreview.models.weights import build_network, load_backbone, load_network, save_model
from octreview.support.tables import write_table
from octreview.training.card import new_card
from octreview.training.data.given import NOT_OUTLINED
from octreview.training.data.protocol import Partition
from octreview.training.fit.context import Context
from octreview.training.segmenter.fit import SegmenterTrainer
from octreview.training.segmenter.scans import OutlinedScans


def train_segmenter(partition: Partition, context: Context) -> SavedModel:
    run, data, recipe = context.log.run, context.data, context.recipe
    scans = OutlinedScans(data, recipe)
    torch.manual_seed(recipe.seed)
    network = build_network(recipe.network, classes=[])
    if context.earlier:
        network.load_state_dict(load_network(context.earlier).state_dict())
    elif context.imagenet_weights:
        load_backbone(network.backbone, context.imagenet_weights)
    card = new_card(network, partition, context, name=run.path.resolve().name)

    trainer = SegmenterTrainer(network, scans, partition, context.device, context.log)
    trainer.fit(on_cycle=lambda: save_model(run.model, network, None, card))
    card.stopped_early = context.log.stopped_early
    model = save_model(run.model, network, None, card)
    network.cpu()  # from here on, only the outliners' own thread uses the GPU

    tested = [index for index in partition.test if scans.label(index) != NOT_OUTLINED]
    scores, declined = _test(model, scans, tested, context)
    _write_scores(run.test_outlines, scores, tested, context)
    figures = with_intervals(scores, partition.groups[tested])
    card.test = {name: Estimate(**figure) for name, figure in figures.items()}
    card.test_without_class = declined
    if context.earlier:
        earlier_scores, _ = _test(context.earlier, scans, tested, context)
        context.log.note(f"On the same test scans {context.earlier.card.name} has {in_words(pooled(earlier_scores))}.")
        if any(data.outlines[index][0].project for index in tested):
            context.log.note("Outlines that began as a model's proposals flatter that model, and any tuned from it.")
    context.log.event(
        "outline test",
        scans=len(tested),
        declined=declined,
        figures=figures,
        patients_may_overlap=card.patients_may_overlap,
        stopped_early=card.stopped_early,
    )
    return save_card(run.model, card)


def _test(model: SavedModel, scans: OutlinedScans, tested: list[int], context: Context) -> tuple[NDArray, int]:
    """Return each scan's score, and how many got no outline. The lesions of those count as missed."""
    data = context.data
    scores = []
    declined = 0
    with closing(Outliner(model, context.cache, str(context.device), exact=True)) as outliner:
        outcomes = outliner.predict_all(data.folder, [data.scans[index] for index in tested], context.log.scan_progress)
        for index, outcome in zip(tested, outcomes, strict=True):
            given = scans.read(index).given
            empty = Outline(np.full_like(given.lines, np.nan), np.zeros_like(given.mask), (0, 0))
            scores.append(scans.score(index, given, outcome.outline or empty))
            declined += outcome.outline is None
    return np.array(scores), declined


def _write_scores(path: Path, scores: NDArray, tested: list[int], context: Context) -> None:
    rows = []
    for index, score in zip(tested, scores, strict=True):
        scan, figures = context.data.scans[index], pooled(score[None])
        cells = [f"{figures[name]:.3g}" if name in figures else "" for name in FIGURES]
        rows.append([scan.path, scan.frame, scan.patient, *cells])
    write_table(path, ["path", "frame", "patient", *FIGURES], rows)
