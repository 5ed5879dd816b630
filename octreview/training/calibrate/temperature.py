"""A trained model's temperature and its threshold for close calls are fitted on the validation subset."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from octreview.evaluation.metrics import Integers
from octreview.inference.calibration import ENOUGH_ERRORS, calls_of, fit_temperature, fit_threshold, tempered
from octreview.models.card import Calibration, Card
from octreview.models.network import Network, split_other
from octreview.support.parallel import batches, watched
from octreview.training.calibrate.adaptation import carry_corrections, corrections_note
from octreview.training.config.recipe import Augmentation
from octreview.training.data.augment import augment
from octreview.training.data.protocol import Partition
from octreview.training.fit.context import Context

MOST_SCANS = 3000
BATCH = 32
PERTURBED_COPIES = 2
PERTURBATION = Augmentation(
    flip=True,
    rotation=6,
    shift=0.05,
    vertical_scale=(0.7, 1.2),
    horizontal_scale=(0.7, 1.25),
    mirror=1,
    gamma=(0.65, 1.45),
    gain=(0.8, 1.2),
    blur=0.4,
    shading=0.2,
    speckle=0.25,
)


@torch.no_grad()
def calibrate(network: Network, card: Card, partition: Partition, context: Context) -> Calibration:
    """Perturbed copies are added where the validation subset has too few errors. A recipe without that subset has
    only perturbed training scans to go by."""
    has_validation = len(partition.validation) > 0
    scans: Integers = partition.validation if has_validation else partition.train
    labels = np.array(context.data.classes)[context.data.labels]
    scans = scans[np.isin(labels[scans], card.classes)]  # another disease has no class to be right about
    scans = np.sort(np.random.default_rng(context.recipe.seed).permutation(scans)[:MOST_SCANS])
    truth = np.searchsorted(card.classes, labels[scans])
    network.eval().place(context.device)
    random = torch.Generator().manual_seed(context.recipe.seed)

    def predict(perturbed: bool) -> tuple[Tensor, Tensor]:
        scan_batches = batches(scans.tolist(), BATCH)
        logits, pooled = [], []
        for batch in watched(scan_batches, "Calibrating", len(scan_batches), context.log.progress):
            grey = context.input(np.array(batch))
            if perturbed:
                grey = augment(grey, PERTURBATION, random)
            output = network(grey)
            class_logits, _ = split_other(output.logits, card.other_output)
            logits.append(class_logits)
            pooled.append(output.pooled)
        return torch.cat(logits).softmax(1).cpu(), torch.cat(pooled).cpu()

    if has_validation:
        passes = [predict(perturbed=False)]
        fitted_on = f"{len(scans):,} validation scans"
        has_enough_errors = bool((calls_of(passes[0][0].numpy(), card) != truth).sum() >= ENOUGH_ERRORS)
        if not has_enough_errors:
            passes += [predict(perturbed=True) for _ in range(PERTURBED_COPIES)]
            fitted_on += " and perturbed copies"
    else:
        passes = [predict(perturbed=True)]
        fitted_on = f"perturbed copies of {len(scans):,} training scans"
        has_enough_errors = False
    probabilities, pooled = (torch.cat(parts).float().numpy() for parts in zip(*passes, strict=True))
    truth = np.tile(truth, len(passes))
    corrections: list[NDArray] = []
    if context.earlier and context.earlier.card.calibration.corrections:
        earlier = context.earlier.card
        corrections, probabilities = carry_corrections(earlier, card, probabilities, pooled, truth)
        context.log.note(corrections_note(earlier, kept=bool(corrections)))
    temperature = fit_temperature(probabilities, truth, card, may_sharpen=has_enough_errors)
    return Calibration(
        temperature=temperature,
        familiar_above=card.calibration.familiar_above,
        unsure_below=fit_threshold(tempered(probabilities, temperature, card), truth, card),
        fitted_on=fitted_on,
        corrections=[correction.tolist() for correction in corrections],
    )
