"""The scale-adaptation autoencoder is trained without labels."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.models.resizer import Autoencoder, PlainResizer
from octreview.support.storage import replacing
from octreview.training.fit.context import Context
from octreview.training.fit.minimise import minimise

BATCH = 16
UPDATES_PER_EPOCH = 25
CROP = 96  # the network sees only a few pixels around each, so crops teach it as much as whole scans


def pseudo_huber(error: Tensor, delta: float) -> Tensor:
    return (delta**2 * ((1 + (error / delta) ** 2).sqrt() - 1)).mean()


def log_cosh(error: Tensor) -> Tensor:
    return (error + F.softplus(-2 * error) - math.log(2)).mean()  # cosh itself overflows


def autoencoder_loss(network: Autoencoder, grey: Tensor, delta: float) -> Tensor:
    """Add two losses: pseudo-Huber on the scan as rebuilt from the largest picture and from the smallest, and log-cosh
    between each picture and a plain resize, which keeps them pictures instead of codes."""
    pictures = network(grey)
    reconstructions = (network.reconstruct(pictures[scale], scale) for scale in (0, len(pictures) - 1))
    reconstruction_losses = [pseudo_huber(reconstruction - grey, delta) for reconstruction in reconstructions]
    resizing_losses = [log_cosh(picture - plain) for picture, plain in zip(pictures, PlainResizer()(grey), strict=True)]
    return torch.stack(reconstruction_losses).sum() + torch.stack(resizing_losses).mean()


def fit_autoencoder(network: Autoencoder, scans: Integers, context: Context) -> None:
    recipe = context.recipe.autoencoder
    random = np.random.default_rng(context.recipe.seed)

    def crop(scan: Tensor) -> Tensor:
        top, left = random.integers(np.maximum(0, np.array(scan.shape[1:]) - CROP) + 1)
        return scan[:, top : top + CROP, left : left + CROP]

    def batches() -> Iterator[Tensor]:
        for _ in range(UPDATES_PER_EPOCH):
            yield torch.stack([crop(scan) for scan in context.input(random.choice(scans, BATCH))])

    def loss_of(grey: Tensor) -> Tensor:
        return autoencoder_loss(network, grey, recipe.delta)

    def draw_and_check_for_stop() -> bool:
        draw_reconstructions(network, scans, context)
        return context.log.should_stop()

    minimise(
        "autoencoder",
        network.train(),
        batches,
        loss_of,
        recipe.epochs,
        recipe.learning_rate,
        context.log,
        draw_and_check_for_stop,
    )


@torch.no_grad()
def draw_reconstructions(network: Autoencoder, scans: Integers, context: Context) -> None:
    """Draw the first scan, and beside it what is rebuilt from each of its three pictures."""
    grey = context.input(scans[:1])
    rebuilt = (network.reconstruct(picture, scale) for scale, picture in enumerate(network(grey)))
    row = torch.cat([grey, *rebuilt], 3)[0, 0].clamp(0, 1).mul(255).byte().cpu().numpy()
    # Windows refuses to replace a file that the window is reading, and a picture is not worth a run.
    with suppress(UserError), replacing(context.log.run.reconstructions) as draft:
        Image.fromarray(row).save(draft, "PNG", compress_level=1)
