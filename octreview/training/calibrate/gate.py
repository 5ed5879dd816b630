"""A model's gate learns to tell its training scans from turned scans and from pictures that are no scan."""

import math
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.imaging.depth import Pixels
from octreview.imaging.drawn.non_scans import non_scan
from octreview.models.gate import SIZE, Gate, shrunk
from octreview.models.network import as_input
from octreview.models.saved import GATE_FILE
from octreview.models.weights import load_gate, read_tensors, write_tensors
from octreview.support.parallel import in_parallel, watched
from octreview.training.config.recipe import Augmentation
from octreview.training.data.augment import augment
from octreview.training.fit.context import Context

MOST_SCANS = 4000
MOST_TURNED_SCANS = 3000
MOST_NON_SCANS = 6000
REFUSED_SHARE = 0.01  # of the training scans, at most
PASSED_SHARE = 0.05  # of the training scans upside down, above which an inherited gate is tuned
FAMILIAR_ABOVE = 1  # few scans of any kind score lower, and few other pictures higher
MARGIN = 2  # unseen scans score lower than those that it learned from
BATCH = 32  # familiar frames, and as many others
FRESH_RATE = 4e-3
TUNING_RATE = 5e-4
COMMON_CHANGES: dict = {
    "flip": True,
    "gamma": (0.55, 1.6),
    "gain": (0.7, 1.45),
    "offset": 0.14,
    "blur": 0.3,
    "noise": 0.06,
}
FRAMED = Augmentation(
    **COMMON_CHANGES,
    rotation=8,
    shift=0.1,
    bend=0.07,
    vertical_scale=(0.6, 1.6),
    horizontal_scale=(0.6, 1.8),
    mirror=0.8,
    shading=0.5,
    speckle=0.2,
    cut=0.35,
    icon=0.15,
)
# This makes a retina's frame look like a whole picture, so that the starter's gate can serve a model of either view.
UNFRAMED = Augmentation(
    **COMMON_CHANGES,
    rotation=12,
    shift=0.2,
    bend=0.12,
    vertical_scale=(0.3, 0.75),
    horizontal_scale=(0.95, 1.2),
    shading=0.2,
    white_edge=0.5,
)


def fit_gate(scans: Integers, context: Context) -> tuple[Gate, float]:
    """Return the gate, and the score above which a scan is familiar.

    A run inherits the gate of the model that it starts from, or the starter's, and tunes it only if it does not suit
    `scans`.
    """
    recipe = context.recipe
    torch.manual_seed(recipe.seed)
    gate = Gate() if recipe.gate.fresh else load_gate(context.earlier)
    gate.place(context.device)
    scans = np.sort(np.random.default_rng(recipe.seed).permutation(scans)[:MOST_SCANS])
    batches = np.array_split(scans, math.ceil(len(scans) / BATCH))
    familiar = torch.cat([shrunk(context.input(batch)) for batch in batches])
    checkpoint = context.checkpoint.with_name(GATE_FILE)
    try:
        gate.load_state_dict(read_tensors(checkpoint))
    except UserError:  # the run has not come this far before
        if recipe.gate.fresh:
            _train(gate, familiar, scans, recipe.gate.updates, context)
        elif not _suits(gate, familiar):
            _train(gate, familiar, scans, min(recipe.gate.updates, len(scans)), context)
        write_tensors(checkpoint, gate.state_dict())
    is_real = ~context.made_pictures()[scans]  # the noisiest made pictures would lower the threshold for nothing
    lowest = float(np.quantile(_scores(gate, familiar)[is_real], REFUSED_SHARE, method="lower"))
    return gate.cpu(), min(FAMILIAR_ABOVE, lowest - MARGIN)


def _suits(gate: Gate, familiar: Tensor) -> bool:
    refused = (_scores(gate, familiar) <= 0).mean()
    passed_upside_down = (_scores(gate, familiar.flip(2)) > 0).mean()
    return refused <= REFUSED_SHARE and passed_upside_down <= PASSED_SHARE


@torch.no_grad()
def _scores(gate: Gate, grey: Tensor) -> np.ndarray:
    return torch.cat([gate.eval()(batch) for batch in grey.split(BATCH)]).cpu().numpy()


def _unfamiliar_pictures(scans: Integers, non_scan_count: int, context: Context) -> tuple[Tensor, Tensor]:
    """Return turned scans, and pictures that are no scan. Both are framed anew, as they would be when classified."""
    data = context.data
    turned_count = min(2 * len(scans), MOST_TURNED_SCANS)

    def frame(pixels: Pixels) -> Tensor:
        framed = context.recipe.network.framing.framed(np.ascontiguousarray(pixels))
        return shrunk(as_input(torch.tensor(framed)[None]))

    def turned_scan(number: int) -> Tensor:
        pixels = data.folder.read(data.scans[scans[number * len(scans) // turned_count]]).pixels
        if pixels is None:
            return torch.zeros(1, 1, *SIZE)
        # Most are sideways, since flattening can lay part of a curved one straight.
        quarter_turns = 1 + number % 3
        return frame(np.rot90(pixels, quarter_turns))

    def drawn(seed: int) -> Tensor:
        return frame(non_scan(seed))

    def draw(make: Callable[[int], Tensor], count: int) -> Tensor:
        pictures = watched(in_parallel(make, range(count)), "Drawing unfamiliar pictures", count, context.log.progress)
        return torch.cat(list(pictures)).to(context.device)

    return draw(turned_scan, turned_count), draw(drawn, non_scan_count)


def _train(gate: Gate, familiar: Tensor, scans: Integers, updates: int, context: Context) -> None:
    fresh = context.recipe.gate.fresh
    turned_scans, non_scans = _unfamiliar_pictures(scans, min(MOST_NON_SCANS, 2 * updates), context)
    optimiser = torch.optim.AdamW(gate.requires_grad_().parameters(), weight_decay=0.05, fused=True)
    peak_rate = FRESH_RATE if fresh else TUNING_RATE
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, peak_rate, updates + 10, pct_start=0.15)
    is_familiar = (torch.arange(2 * BATCH, device=context.device) < BATCH).float()
    gate.train(fresh)  # a few updates would spoil the inherited statistics
    for _ in watched(range(updates), "Training the gate", updates, context.log.progress):
        turned = _sample(turned_scans, 3 * BATCH // 8)
        others = _sample(non_scans, BATCH // 2)
        upright = _sample(familiar, BATCH)
        upside_down = _sample(familiar, BATCH // 8).flip(2)
        grey = torch.cat([upright, upside_down, turned, others])
        changed = augment(grey, FRAMED)
        changed[::8] = grey[::8]
        if fresh:
            changed[1::6] = augment(grey[1::6], UNFRAMED)
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(gate(changed), is_familiar).backward()
        optimiser.step()
        rates.step()
    gate.eval().requires_grad_(False)


def _sample(frames: Tensor, count: int) -> Tensor:
    return frames[torch.randint(len(frames), (count,))]
