"""The cascade's fused features are extracted once for each scan, and then read from the cache."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from octreview.array_store import STORED_AT_ONCE, ArrayStore
from octreview.evaluation.metrics import Integers
from octreview.inference.backends.backend import Backend
from octreview.inference.backends.candidates import feature_backends
from octreview.inference.backends.proof import first_proven, probe_scans, relative_difference, require_close
from octreview.inference.devices import CPU
from octreview.inference.runners.threads import run_on
from octreview.models.cascade import CPU_CHUNK, EXTRACTOR, Cascade
from octreview.models.network import as_input
from octreview.models.weights import digest_of
from octreview.support.parallel import batches, in_parallel, watched
from octreview.training.data.augment import augment
from octreview.training.fit.context import Context

GPU_BATCH = 64
ALLOWED_DIFFERENCE = 1e-3  # as a share of the features' norm


def extract(network: Cascade, scans: Integers, context: Context, copy: int = 0) -> Tensor:
    """Return (scans, features) on the CPU. Copy 0 is the scan as it is; each later one is a fixed augmentation."""
    store = _feature_store(network, context, copy)
    features = np.empty((len(scans), network.width), np.float32)
    unfilled_rows = defaultdict(list)  # by content key, which identical files share
    for row, scan in enumerate(scans):
        unfilled_rows[context.data.content_key(scan)].append(row)
    for keys in batches(list(unfilled_rows), STORED_AT_ONCE):
        for key, stored in zip(keys, store.get(keys), strict=True):
            if stored is not None:
                features[unfilled_rows.pop(key)] = stored

    missing = [int(scans[rows[0]]) for rows in unfilled_rows.values()]
    context.log.event("features", copy=copy, scans=len(scans), extracted=len(missing))
    if missing:
        computed = _compute(network, missing, context, copy)
        computed = watched(computed, "Extracting features", len(missing), context.log.scan_progress)
        unstored = {}
        for (key, rows), vector in zip(unfilled_rows.items(), computed, strict=True):
            features[rows] = vector
            unstored[key] = vector
            if len(unstored) == STORED_AT_ONCE:
                store.put(unstored)
                unstored = {}
        if unstored:
            store.put(unstored)
    return torch.from_numpy(features)


def _feature_store(network: Cascade, context: Context, copy: int) -> ArrayStore:
    extractor = {name: tensor for name, tensor in network.state_dict().items() if name.startswith(EXTRACTOR)}
    settings = f"features {tuple(context.recipe.network.framing)} {digest_of(extractor)}"
    if copy:
        settings += f" {copy} {context.recipe.seed} {context.recipe.augmentation.model_dump_json()}"
    return ArrayStore(context.cache, settings, (network.width,), np.float32)


def _compute(network: Cascade, scans: list[int], context: Context, copy: int) -> Iterator[np.ndarray]:
    on_device = _on_proven_backend(network, context.device)

    @torch.no_grad()
    def compute_batch(batch: Sequence[int]) -> np.ndarray:
        grey = context.input(np.array(batch))
        if copy:
            images = zip(grey, batch, strict=True)
            grey = torch.cat([_augmented_copy(image, scan, copy, context) for image, scan in images])
        return on_device.features(grey).cpu().numpy()

    if context.device == CPU:
        results = in_parallel(lambda batch: run_on(CPU, partial(compute_batch, batch)), batches(scans, CPU_CHUNK))
    else:
        results = map(compute_batch, batches(scans, GPU_BATCH))  # this thread has the GPU while the run trains
    return chain.from_iterable(results)


def _on_proven_backend(network: Cascade, device: torch.device) -> Cascade:
    def compare(backend: Backend) -> None:
        grey = as_input(torch.from_numpy(probe_scans(network.spec.framing)))
        expected = Backend(CPU).copy_for_prediction(network).features(grey)
        found = backend.copy_for_prediction(network).features(grey.to(device))
        require_close("a scan's features", relative_difference(found, expected), ALLOWED_DIFFERENCE)

    subject = f"features {network.spec.model_dump_json()}"
    return first_proven(feature_backends(network.spec, device), subject, compare).copy_for_prediction(network)


def _augmented_copy(grey: Tensor, scan: int, copy: int, context: Context) -> Tensor:
    """The seed comes from the scan's content, so that it does not matter which thread or run extracts it."""
    seed = hashlib.sha256(f"{context.data.key(scan)} {copy} {context.recipe.seed}".encode()).digest()
    random = torch.Generator().manual_seed(int.from_bytes(seed[:7]))
    return augment(grey[None], context.recipe.augmentation, random)
