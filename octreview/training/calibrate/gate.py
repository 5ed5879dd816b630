"""Fitting a model's gate to its own scans."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.imaging.depth import Pixels
from octreview.imaging.non_scans import stranger
from octreview.models.gate import SIZE, Gate, shrunk
from octreview.models.network import as_input
from octreview.models.saved import GATE_FILE
from octreview.models.weights import load_gate, read_tensors, write_tensors
from octreview.support.parallel import in_parallel, watched
from octreview.training.config.recipe import Augmentation
from octreview.training.data.augment import augment
from octreview.training.fit.context import Context

MOST_SCANS, MOST_STRANGERS = 1500, 6000
REFUSED_SHARE = 0.01  # of its own scans, at most
PASSED_SHARE = 0.05  # of its own scans upside down, above which an inherited gate is tuned
FAMILIAR_ABOVE = 2  # few scans of any kind score lower, and few other pictures higher
MARGIN = 2  # unseen scans score lower than those that it learned from
BATCH = 32  # familiar frames, and as many others
FRESH_RATE, TUNING_RATE = 4e-3, 5e-4
LOOKS: dict = {"flip": True, "gamma": (0.55, 1.6), "gain": (0.7, 1.25), "offset": 0.1, "blur": 0.3, "noise": 0.06}
FRAMED = Augmentation.model_validate(
    LOOKS
    | {"rotation": 8, "shift": 0.1, "bend": 0.07, "vertical_scale": (0.6, 1.6), "horizontal_scale": (0.6, 1.8)}
    | {"mirror": 0.8, "shading": 0.3, "speckle": 0.2, "cut": 0.35, "icon": 0.15}
)
# Makes a retina's frame look like a whole picture, so that the starter's gate can serve a model of either view.
UNFRAMED = Augmentation.model_validate(
    LOOKS
    | {"rotation": 12, "shift": 0.2, "bend": 0.12, "vertical_scale": (0.3, 0.75), "horizontal_scale": (0.95, 1.2)}
    | {"shading": 0.2, "white_edge": 0.5}
)


def fit_gate(scans: Integers, context: Context) -> tuple[Gate, float]:
    """The gate, and the score above which a scan is familiar. A run inherits the gate of the model that it starts from,
    or the starter's, and tunes it only if it does not suit `scans`."""
    recipe, random = context.recipe.gate, np.random.default_rng(context.recipe.seed)
    torch.manual_seed(context.recipe.seed)
    gate = (Gate() if recipe.fresh else load_gate(context.earlier)).place(context.device)
    scans = np.sort(random.permutation(scans)[:MOST_SCANS])
    own = torch.cat([shrunk(context.input(part)) for part in np.array_split(scans, -(-len(scans) // BATCH))])
    try:
        gate.load_state_dict(read_tensors(kept := context.checkpoint.with_name(GATE_FILE)))
    except UserError:  # the run has not come this far before
        _suit(gate, own, scans, context)
        write_tensors(kept, gate.state_dict())
    lowest = float(np.quantile(_scores(gate, own), REFUSED_SHARE, method="lower"))
    return gate.cpu(), min(FAMILIAR_ABOVE, lowest - MARGIN)


def _suit(gate: Gate, own: Tensor, scans: Integers, context: Context) -> None:
    recipe = context.recipe.gate
    refused, passed = (_scores(gate, own) <= 0).mean(), (_scores(gate, own.flip(2)) > 0).mean()
    if recipe.fresh or refused > REFUSED_SHARE or passed > PASSED_SHARE:
        updates = recipe.updates if recipe.fresh else min(recipe.updates, len(scans))
        _train(gate, own, _others(scans, min(MOST_STRANGERS, 2 * updates), context), updates, context)


@torch.no_grad()
def _scores(gate: Gate, grey: Tensor) -> np.ndarray:
    return torch.cat([gate.eval()(part) for part in grey.split(BATCH)]).cpu().numpy()


def _others(scans: Integers, strangers: int, context: Context) -> tuple[Tensor, Tensor]:
    """Turned scans, and pictures that are no scan. Both are framed anew, as they would be when classified."""
    data, framing = context.data, context.recipe.network.framing

    def framed(pixels: Pixels) -> Tensor:
        return shrunk(as_input(torch.tensor(framing.framed(np.ascontiguousarray(pixels)))[None]))

    def turned(place: int) -> Tensor:
        if (pixels := data.folder.read(data.scans[scans[place // 2]]).pixels) is None:
            return torch.zeros(1, 1, *SIZE)
        return framed(np.rot90(pixels, 2 if place % 2 or place % 3 else 1 + place % 4))

    def all_of(make: Callable[[int], Tensor], count: int) -> Tensor:
        made = watched(in_parallel(make, range(count)), "Drawing unfamiliar pictures", count, context.log.progress)
        return torch.cat(list(made)).to(context.device)

    return all_of(turned, 2 * len(scans)), all_of(lambda seed: framed(stranger(seed)), strangers)


def _train(gate: Gate, own: Tensor, others: tuple[Tensor, Tensor], updates: int, context: Context) -> None:
    fresh = context.recipe.gate.fresh
    optimiser = torch.optim.AdamW(gate.requires_grad_().parameters(), weight_decay=0.05, fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, FRESH_RATE if fresh else TUNING_RATE, updates + 10, pct_start=0.15
    )
    familiar = (torch.arange(2 * BATCH, device=context.device) < BATCH).float()

    def some(frames: Tensor, count: int) -> Tensor:
        return frames[torch.randint(len(frames), (count,))]

    gate.train(fresh)  # a few updates would spoil the inherited statistics
    for _ in watched(range(updates), "Training the gate", updates, context.log.progress):
        turned, strangers = some(others[0], 3 * BATCH // 8), some(others[1], BATCH // 2)
        grey = torch.cat([some(own, BATCH), some(own, BATCH // 8).flip(2), turned, strangers])
        changed = augment(grey, FRAMED)
        changed[::8] = grey[::8]
        if fresh:
            changed[1::6] = augment(grey[1::6], UNFRAMED)
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(gate(changed), familiar).backward()
        optimiser.step()
        rates.step()
    gate.eval().requires_grad_(False)
