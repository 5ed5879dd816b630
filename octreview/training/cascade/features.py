"""The cascade's fused features for a run's scans, extracted once."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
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
from octreview.inference.threads import run_on
from octreview.models.cascade import CPU_CHUNK, EXTRACTOR, Cascade
from octreview.models.network import as_input
from octreview.models.weights import digest_of
from octreview.support.parallel import batches, in_parallel, watched
from octreview.training.data.augment import augment
from octreview.training.fit.context import Context

GPU_BATCH = 64
ALLOWED_DIFFERENCE = 1e-3  # as a share of the features' norm


def extract(network: Cascade, scans: Integers, context: Context, copy: int = 0) -> Tensor:
    """(scans, features) on the CPU. Copy 0 is the scan as it is; each later one is a fixed augmentation of it."""
    extractor = {name: value for name, value in network.state_dict().items() if name.startswith(EXTRACTOR)}
    settings = f"features {tuple(context.recipe.network.framing)} {digest_of(extractor)}"
    if copy:
        settings += f" {copy} {context.recipe.seed} {context.recipe.augmentation.model_dump_json()}"
    store = ArrayStore(context.cache, settings, (network.width,), np.float32)

    places = defaultdict(list)  # identical files share a key
    for place, scan in enumerate(scans):
        places[context.data.content_key(scan)].append(place)
    features = np.empty((len(scans), network.width), np.float32)
    for keys in batches(list(places), STORED_AT_ONCE):
        for key, row in zip(keys, store.get(keys), strict=True):
            if row is not None:
                features[places.pop(key)] = row
    missing = [int(scans[own[0]]) for own in places.values()]
    context.log.event("features", copy=copy, scans=len(scans), extracted=len(missing))
    if not missing:
        return torch.from_numpy(features)

    on_device = _on_proven_backend(network, context.device)

    @torch.no_grad()
    def compute(batch: Sequence[int]) -> np.ndarray:
        grey = context.input(np.array(batch))
        if copy:
            grey = torch.cat([_changed(each, scan, copy, context) for each, scan in zip(grey, batch, strict=True)])
        return on_device.features(grey).cpu().numpy()

    if context.device == CPU:
        parts = in_parallel(lambda batch: run_on(CPU, partial(compute, batch)), batches(missing, CPU_CHUNK))
    else:
        parts = map(compute, batches(missing, GPU_BATCH))  # on this thread, which has the GPU while the run trains
    rows = chain.from_iterable(parts)
    fresh = {}
    for scan, row in zip(
        missing, watched(rows, "Extracting features", len(missing), context.log.scan_progress), strict=True
    ):
        key = context.data.content_key(scan)
        features[places[key]] = fresh[key] = row
        if len(fresh) == STORED_AT_ONCE or scan == missing[-1]:
            store.put(fresh)
            fresh = {}
    return torch.from_numpy(features)


def _on_proven_backend(network: Cascade, device: torch.device) -> Cascade:
    def compare(backend: Backend) -> None:
        grey = as_input(torch.from_numpy(probe_scans(network.spec.framing)))
        expected = Backend(CPU).copy_for_prediction(network).features(grey)
        found = backend.copy_for_prediction(network).features(grey.to(device))
        require_close("a scan's features", relative_difference(found, expected), ALLOWED_DIFFERENCE)

    subject = f"features {network.spec.model_dump_json()}"
    return first_proven(feature_backends(network.spec, device), subject, compare).copy_for_prediction(network)


def _changed(grey: Tensor, scan: int, copy: int, context: Context) -> Tensor:
    """Seeded by the scan's content, so that it does not matter which thread or run extracts it."""
    seed = hashlib.sha256(f"{context.data.key(scan)} {copy} {context.recipe.seed}".encode()).digest()
    random = torch.Generator().manual_seed(int.from_bytes(seed[:7]))
    return augment(grey[None], context.recipe.augmentation, random)
