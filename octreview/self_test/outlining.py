"""This check tests that the segmenter's default outlines are the reference's."""

import time
from contextlib import closing

import numpy as np
import torch

from octreview.domain.outline import BM, ILM
from octreview.inference.backends.proof import Mismatch, require_close
from octreview.inference.engine import Engine
from octreview.inference.outlines.tracing import Probabilities, Tracing, trace
from octreview.models.saved import SavedModel
from octreview.self_test.prediction import drawn_scans

SCANS = 8
ALLOWED_ROWS = 0.1  # as the mean over a line
ALLOWED_MASK_SHARE = 0.05  # of the pixels of all lesions


def check_segmenter(device: torch.device) -> str:
    model = SavedModel.open_segmenter()
    pixels = np.stack([model.card.network.framing.framed(scan) for scan in drawn_scans()[:SCANS]])
    expected = _traced(Engine(model, "cpu", exact=True), pixels)
    with closing(Engine(model, str(device))) as engine:
        start = time.perf_counter()
        found = _traced(engine, pixels)
        rate = len(pixels) / (time.perf_counter() - start)
    pairs = list(zip(found, expected, strict=True))
    if not all(tracing.is_retina for tracing in found):
        raise Mismatch("It finds no retina in a drawn scan.")
    distance = max(np.abs(one.lines - other.lines)[[ILM, BM]].mean() for one, other in pairs)
    require_close("A line", distance, ALLOWED_ROWS)
    differing = sum(np.count_nonzero(one.mask != other.mask) for one, other in pairs)
    share = differing / max(1, sum(np.count_nonzero(tracing.mask) for tracing in expected))
    require_close("The share of the lesions' pixels", share, ALLOWED_MASK_SHARE)
    return (
        f"{engine.backend.name}, {rate:,.0f} scans/s on one thread; "
        f"lines within {distance:.3f} rows, lesions within {share:.1%}."
    )


def _traced(engine: Engine, pixels: np.ndarray) -> list[Tracing]:
    return trace(Probabilities.of(engine.run(pixels)))
