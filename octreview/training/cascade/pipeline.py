"""Training the cascade: the autoencoder, then any tuned block, then the scaler and heads on cached features."""

import hashlib
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor, nn

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.models.cascade import EXTRACTOR, Cascade
from octreview.models.resizer import Autoencoder
from octreview.models.weights import digest_of, read_tensors, write_tensors
from octreview.support.storage import cache_folder
from octreview.training.cascade.autoencoder import draw_reconstructions, fit_autoencoder
from octreview.training.cascade.features import extract
from octreview.training.cascade.heads import fit_head, fit_stages
from octreview.training.data.protocol import Partition
from octreview.training.fit.context import Context
from octreview.training.fit.loop import Trainer

PROBE_DROPOUT = 0.4


def fit_cascade(network: Cascade, partition: Partition, context: Context) -> None:
    spec = network.spec
    features, labels = prepare_features(network, partition, context)
    if spec.staged:
        network.heads = fit_stages(spec.head, features, labels, context)
    else:
        network.heads = fit_head(spec.head, "all at once", features, labels, context)


def prepare_features(network: Cascade, partition: Partition, context: Context) -> tuple[Tensor, Integers]:
    """Fit everything before the heads, on the training subset alone, and give the scaled rows that they learn from."""
    _fit_extractor(network, partition, context)
    network.cpu().eval().requires_grad_(False)
    copies = range(context.recipe.heads.augmented_copies + 1)
    features = torch.cat([extract(network, partition.train, context, copy) for copy in copies])
    network.scaler.fit(features)
    return network.scaler(features), np.tile(context.data.labels[partition.train], len(copies))


def _fit_extractor(network: Cascade, partition: Partition, context: Context) -> None:
    """Kept in the cache, because training it again need not give the same bits, and cached features hang on those."""

    def learned() -> dict[str, Tensor]:
        return {name: value for name, value in network.own_state().items() if name.startswith(EXTRACTOR)}

    if not learned():
        return
    path = cache_folder() / "extractors" / f"{_extractor_key(network, partition, context)}.safetensors"
    with suppress(UserError):
        if (kept := read_tensors(path)).keys() == learned().keys():
            network.load_state_dict(kept, strict=False)
            context.log.note("The feature extractor is in the cache, from a run with the same scans and settings.")
            if isinstance(network.resizer, Autoencoder):
                draw_reconstructions(network.resizer.to(context.device), partition.train, context)
            return
    inherited = context.earlier and getattr(context.earlier.card.network, "resizer", "") == "autoencoder"
    if isinstance(network.resizer, Autoencoder) and not inherited:
        fit_autoencoder(network.resizer.to(context.device), partition.train, context)
    if network.spec.tuned_block:
        _tune_block(network, partition, context)
    if not context.log.stopped_early:
        with suppress(UserError):
            write_tensors(path, learned())


def _extractor_key(network: Cascade, partition: Partition, context: Context) -> str:
    recipe, data = context.recipe, context.data
    settings: dict = {"seed": True, "autoencoder": True, "network": {"input_size", "view", "resizer", "tuned_block"}}
    scans = [data.content_key(scan) for scan in partition.train]
    if network.spec.tuned_block:
        settings |= dict.fromkeys(("schedule", "optimiser", "loss", "augmentation", "precision", "tie_break"), True)
        scans += [f"{data.key(scan)} {data.labels[scan]} {partition.groups[scan]}" for scan in partition.train]
        scans += [f"{data.key(scan)} {data.labels[scan]}" for scan in partition.validation]
        scans.append(digest_of(network.backbone.state_dict()))
    scans += [context.earlier.identity] if context.earlier else []
    text = f"{recipe.model_dump_json(include=settings)} {scans}"
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _tune_block(network: Cascade, partition: Partition, context: Context) -> None:
    """Through a throw-away linear head on all classes, so that any real head can follow."""
    heads = network.heads
    network.resizer.requires_grad_(False)
    network.heads = nn.Sequential(
        nn.BatchNorm1d(network.width, affine=False),
        nn.Dropout(PROBE_DROPOUT),
        nn.Linear(network.width, len(context.data.classes)),
    )
    Trainer(network, context).fit(partition)
    network.heads = heads
