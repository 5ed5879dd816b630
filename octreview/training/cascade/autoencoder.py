"""Training the scale-adaptation autoencoder, without labels."""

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
UPDATES_AN_EPOCH = 25
CROP = 96  # the network sees only a few pixels around each, so crops teach it as much as whole scans


def pseudo_huber(error: Tensor, delta: float) -> Tensor:
    return (delta**2 * ((1 + (error / delta) ** 2).sqrt() - 1)).mean()


def log_cosh(error: Tensor) -> Tensor:
    return (error + F.softplus(-2 * error) - math.log(2)).mean()  # cosh itself overflows


def autoencoder_loss(network: Autoencoder, grey: Tensor, delta: float) -> Tensor:
    """Pseudo-Huber on the scan rebuilt from the largest picture and from the smallest; log-cosh between each
    picture and a plain resize, which keeps them pictures instead of codes."""
    pictures = network(grey)
    rebuilt = (network.reconstruct(pictures[scale], scale) for scale in (0, len(pictures) - 1))
    high = torch.stack([pseudo_huber(each - grey, delta) for each in rebuilt])
    low = torch.stack([log_cosh(ours - plain) for ours, plain in zip(pictures, PlainResizer()(grey), strict=True)])
    return high.sum() + low.mean()


def fit_autoencoder(network: Autoencoder, scans: Integers, context: Context) -> None:
    recipe, random = context.recipe.autoencoder, np.random.default_rng(context.recipe.seed)

    def crop(scan: Tensor) -> Tensor:
        top, left = random.integers(np.maximum(0, np.array(scan.shape[1:]) - CROP) + 1)
        return scan[:, top : top + CROP, left : left + CROP]

    def batches() -> Iterator[Tensor]:
        for _ in range(UPDATES_AN_EPOCH):
            yield torch.stack([crop(scan) for scan in context.input(random.choice(scans, BATCH))])

    def loss_of(grey: Tensor) -> Tensor:
        return autoencoder_loss(network, grey, recipe.delta)

    def goes_on() -> bool:
        draw_reconstructions(network, scans, context)
        return not context.log.stop_wished()

    minimise("autoencoder", network, batches, loss_of, recipe.epochs, recipe.learning_rate, context.log, goes_on)


@torch.no_grad()
def draw_reconstructions(network: Autoencoder, scans: Integers, context: Context) -> None:
    """The first scan, and beside it what is rebuilt from each of its three pictures."""
    grey = context.input(scans[:1])
    rebuilt = (network.reconstruct(picture, scale) for scale, picture in enumerate(network(grey)))
    row = torch.cat([grey, *rebuilt], 3)[0, 0].clamp(0, 1).mul(255).byte().cpu().numpy()
    # Windows refuses to replace a file that the window is reading, and a picture is not worth a run.
    with suppress(UserError), replacing(context.log.run.reconstructions) as draft:
        Image.fromarray(row).save(draft, "PNG", compress_level=1)
