"""A trained model's temperature and its threshold for close calls, from the validation subset."""

import numpy as np
import torch

from octreview.evaluation.metrics import Integers
from octreview.inference.calibration import ENOUGH_ERRORS, calls_of, fit_temperature, fit_threshold, tempered
from octreview.models.card import Calibration, Card
from octreview.models.network import Network
from octreview.support.parallel import batches, watched
from octreview.training.config.recipe import Augmentation
from octreview.training.data.augment import augment
from octreview.training.data.protocol import Partition
from octreview.training.fit.context import Context

MOST_SCANS, BATCH, COPIES = 3000, 32, 2
PERTURBATION = Augmentation.model_validate(
    {"flip": True, "rotation": 6, "shift": 0.05, "vertical_scale": (0.7, 1.2), "horizontal_scale": (0.7, 1.25)}
    | {"mirror": 1, "gamma": (0.65, 1.45), "gain": (0.8, 1.2), "blur": 0.4, "shading": 0.2, "speckle": 0.25}
)


@torch.no_grad()
def calibrate(network: Network, card: Card, partition: Partition, context: Context) -> Calibration:
    """A recipe without a validation subset has only perturbed training scans to go by."""
    held_out = len(partition.validation) > 0
    scans: Integers = partition.validation if held_out else partition.train
    scans = np.sort(np.random.default_rng(context.recipe.seed).permutation(scans)[:MOST_SCANS])
    network, truth = network.eval().place(context.device), context.data.labels[scans]
    random = torch.Generator().manual_seed(context.recipe.seed)

    def answers(change: Augmentation | None) -> np.ndarray:
        parts = batches(scans.tolist(), BATCH)
        inputs = (
            context.input(np.array(part)) for part in watched(parts, "Calibrating", len(parts), context.log.progress)
        )
        logits = [network(augment(grey, change, random) if change else grey).logits for grey in inputs]
        return torch.cat(logits).softmax(1).cpu().numpy()

    found = [answers(None)] if held_out else []
    enough = held_out and bool((calls_of(found[0], card) != truth).sum() >= ENOUGH_ERRORS)
    found += [] if enough else [answers(PERTURBATION) for _ in range(COPIES if held_out else 1)]
    probabilities, truth = np.concatenate(found), np.tile(truth, len(found))
    temperature = fit_temperature(probabilities, truth, card, may_sharpen=enough)
    basis = f"{len(scans):,} {'validation' if held_out else 'training'} scans"
    return Calibration(
        temperature=temperature,
        familiar_above=card.calibration.familiar_above,
        unsure_below=fit_threshold(tempered(probabilities, temperature, card), truth, card),
        fitted_on=basis if enough else f"{basis} and perturbed copies" if held_out else f"perturbed copies of {basis}",
    )
