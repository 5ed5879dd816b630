"""A cascade is trained in order: the autoencoder, any tuned block, then the scaler and heads on cached features."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.models.card import CascadeSpec
from octreview.models.cascade import EXTRACTOR, Cascade
from octreview.models.resizer import Autoencoder
from octreview.models.weights import digest_of, read_tensors, write_tensors
from octreview.support.storage import cache_folder
from octreview.training.cascade.autoencoder import draw_reconstructions, fit_autoencoder
from octreview.training.cascade.features import extract
from octreview.training.cascade.heads import fine_tune_heads, fit_head, fit_stages
from octreview.training.data.protocol import Partition
from octreview.training.fit.context import Context
from octreview.training.fit.loop import Trainer

PROBE_DROPOUT = 0.4
LOOP_SETTINGS = ("schedule", "optimiser", "loss", "augmentation", "precision", "tie_break")


def fit_cascade(network: Cascade, partition: Partition, context: Context) -> None:
    spec = network.spec
    features, labels = prepare_features(network, partition, context)
    if context.data.kept_classes:
        fine_tune_heads(network.heads, features, labels, context)
    elif spec.staged:
        network.heads = fit_stages(spec.head, features, labels, context)
    else:
        network.heads = fit_head(spec.head, "all at once", features, labels, context)


def prepare_features(network: Cascade, partition: Partition, context: Context) -> tuple[Tensor, Integers]:
    """Fit everything before the heads on the training subset alone, and return the rows that the heads learn from.

    Heads that must keep a class know it only in their own features, so then nothing before them changes.
    """
    keeps_heads = bool(context.data.kept_classes)
    if not keeps_heads:
        _fit_extractor(network, partition, context)
    network.cpu().eval().requires_grad_(False)
    copies = range(context.recipe.heads.augmented_copies + 1)
    features = torch.cat([extract(network, partition.train, context, copy) for copy in copies])
    if not keeps_heads:
        network.scaler.fit(features)
    return network.scaler(features), np.tile(context.data.labels[partition.train], len(copies))


def _fit_extractor(network: Cascade, partition: Partition, context: Context) -> None:
    """The result is cached, because training it again need not give the same bits, on which cached features depend."""
    if not _learned_tensors(network):
        return
    path = cache_folder() / "extractors" / f"{_extractor_key(network, partition, context)}.safetensors"
    if _load_extractor(network, path):
        context.log.note("The feature extractor is in the cache, from a run with the same scans and settings.")
        if isinstance(network.resizer, Autoencoder):
            draw_reconstructions(network.resizer.to(context.device), partition.train, context)
        return
    if isinstance(network.resizer, Autoencoder) and not _inherits_autoencoder(context):
        fit_autoencoder(network.resizer.to(context.device), partition.train, context)
    if network.spec.tuned_block:
        _tune_block(network, partition, context)
    if not context.log.stopped_early:
        with suppress(UserError):
            write_tensors(path, _learned_tensors(network))


def _learned_tensors(network: Cascade) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in network.own_state().items() if name.startswith(EXTRACTOR)}


def _load_extractor(network: Cascade, path: Path) -> bool:
    """Return whether `path` held it."""
    try:
        cached = read_tensors(path)
    except UserError:
        return False
    if cached.keys() != _learned_tensors(network).keys():
        return False
    network.load_state_dict(cached, strict=False)
    return True


def _inherits_autoencoder(context: Context) -> bool:
    if context.earlier is None:
        return False
    spec = context.earlier.card.network
    return isinstance(spec, CascadeSpec) and spec.resizer == "autoencoder"


def _extractor_key(network: Cascade, partition: Partition, context: Context) -> str:
    data = context.data
    network_keys = {"input_size", "view", "preprocessing", "resizer", "tuned_block"}
    settings: dict = {"seed": True, "autoencoder": True, "network": network_keys}
    inputs = [data.content_key(scan) for scan in partition.train]
    if network.spec.tuned_block:
        settings |= dict.fromkeys(LOOP_SETTINGS, True)
        inputs += [f"{data.key(scan)} {data.labels[scan]} {partition.groups[scan]}" for scan in partition.train]
        inputs += [f"{data.key(scan)} {data.labels[scan]}" for scan in partition.validation]
        inputs.append(digest_of(network.backbone.state_dict()))
    if context.earlier:
        inputs.append(context.earlier.identity)
    text = f"{context.recipe.model_dump_json(include=settings)} {inputs}"
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _tune_block(network: Cascade, partition: Partition, context: Context) -> None:
    """Tune through a temporary linear head on all classes, so that any real head can follow."""
    heads = network.heads
    network.resizer.requires_grad_(False)
    network.heads = nn.Sequential(
        nn.BatchNorm1d(network.width, affine=False),
        nn.Dropout(PROBE_DROPOUT),
        nn.Linear(network.width, len(context.data.classes)),
    )
    Trainer(network, partition, context).fit()
    network.heads = heads
