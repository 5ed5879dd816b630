"""Trains the detector of burnt-in text on lines that it draws over clean B-scans.

python scripts/train_text_detector.py --scans FOLDER... --fonts FOLDER... --credit TEXT [--steps N] [--start FILE]

The shipped weights had 7,000 steps without icons, rasters or unaveraged scans, 3,000 more with icons and rasters, and
1,200 with all of them at a learning rate of 0.0015.
"""

import argparse
import heapq
import itertools
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from safetensors.numpy import load_file
from small_networks import Block, Optimizer, files_in, save_layers
from text_patches import Patch, PatchDrawer, Place, unaveraged
from torch import nn
from tqdm import trange

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.imaging.text_detector import CELL, HIDDEN_LAYERS, OUTPUT_LAYER, WEIGHTS, network_input

NEW_PATCHES, REPEATED_PATCHES = 28, 4  # in a batch
HARDEST_KEPT, HARD_POOL = 2, 1500  # patches from each batch, and in all, that may be repeated
HARDEST_CELLS = 200  # of a batch's cells without text; they count again, since one false line blanks retina
UNAVERAGED_SCANS = 40  # speckled copies made from each folder
TRAINED_WEIGHT_SCALE = 0.15
SEARCHES = (0.25, 0.6)  # the shares of the steps after which all scans are searched for what passes for text
HARD_PLACES = 500  # kept from each search


def build_network() -> nn.Sequential:
    blocks = []
    channels = 1
    for layer in HIDDEN_LAYERS:
        blocks.append(Block(channels, layer))
        channels = layer.channels
    output = nn.Conv2d(channels, OUTPUT_LAYER.channels, OUTPUT_LAYER.kernel)
    nn.init.constant_(output.bias, -2)
    return nn.Sequential(*blocks, output, nn.PixelShuffle(2)).to(memory_format=torch.channels_last)


def logits_of(network: nn.Module, pixels: NDArray) -> torch.Tensor:
    """Scores a batch of pictures, (count, height, width)."""
    inputs = torch.from_numpy(network_input(pixels))[:, None].contiguous(memory_format=torch.channels_last)
    with torch.autocast("cpu", torch.bfloat16):
        return network(inputs)[:, 0].float()


@torch.no_grad()
def hardest_places(network: nn.Module, scan_sets: Sequence[list[Image.Image]]) -> list[Place]:
    """Returns the places of the clean scans that look most like text."""
    network.eval()
    scored = []
    for scan in itertools.chain(*scan_sets):
        for reduction in (1, 3):
            logits = logits_of(network, np.asarray(scan.reduce(reduction))[None])[0].numpy()
            row, column = np.unravel_index(logits.argmax(), logits.shape)
            step = CELL * reduction
            scored.append((logits.max(), Place(scan, 1 / reduction, column * step, row * step)))
    network.train()
    return [place for _, place in heapq.nlargest(HARD_PLACES, scored, key=itemgetter(0))]


def batch_loss(network: nn.Module, patches: list[Patch]) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the loss, and for each patch the score of its most text-like cell without text."""
    pixels, target, counted = (np.stack(part) for part in zip(*patches, strict=True))
    logits = logits_of(network, pixels)
    target = torch.from_numpy(target).float()
    losses = nn.functional.binary_cross_entropy_with_logits(logits, target, reduction="none") * torch.from_numpy(
        counted
    )
    far_from_text = nn.functional.max_pool2d(target, 5, stride=1, padding=2) == 0
    false_alarms = (losses * far_from_text).flatten(1)
    loss = (losses * (1 + target)).mean() + 0.03 * false_alarms.flatten().topk(HARDEST_CELLS).values.mean()
    return loss, false_alarms.detach().amax(1)


@torch.no_grad()
def load(network: nn.Sequential, path: Path, drawer: PatchDrawer) -> None:
    """Reads saved weights back, setting each batch norm to what leaves a sample of patches unchanged."""
    weights = {name: torch.from_numpy(values).float() for name, values in load_file(path).items()}
    *blocks, output, _ = network
    features = torch.from_numpy(network_input(np.stack([drawer.patch().pixels for _ in range(200)])))[:, None]
    for index, block in enumerate(blocks):
        weight = weights[f"{index}.weight"].permute(3, 2, 0, 1)
        bias = weights[f"{index}.bias"]
        convolved = nn.functional.conv2d(features, weight, bias, block.layer.stride, block.layer.kernel // 2)
        # The batch norm undoes any scale of the weight, but the optimizer's steps are sized for this one.
        block.weight.copy_(weight * TRAINED_WEIGHT_SCALE / weight.std((1, 2, 3), keepdim=True))
        block.norm.weight.copy_(convolved.std((0, 2, 3)))
        block.norm.bias.copy_(convolved.mean((0, 2, 3)))
        features = block(features)
    output.weight.copy_(weights["output.weight"].permute(3, 2, 0, 1))
    output.bias.copy_(weights["output.bias"])


def train(network: nn.Sequential, drawer: PatchDrawer, steps: int, learning_rate: float) -> None:
    optimizer = Optimizer(network, steps, learning_rate)
    search_steps = [round(share * steps) for share in SEARCHES]
    hard_patches = [drawer.patch()]
    progress = trange(steps, mininterval=20)
    for step in progress:
        if step in search_steps:
            drawer.hard_places += hardest_places(network, drawer.scan_sets)
        patches = [drawer.patch() for _ in range(NEW_PATCHES)]
        patches += [hard_patches[index] for index in drawer.random.integers(len(hard_patches), size=REPEATED_PATCHES)]
        loss, false_alarms = batch_loss(network, patches)
        optimizer.step(loss, step)
        hard_patches += [patches[index] for index in false_alarms.topk(HARDEST_KEPT).indices]
        del hard_patches[:-HARD_POOL]
        progress.set_postfix(loss=loss.item(), refresh=False)


def save(network: nn.Sequential, path: Path, credit: str) -> None:
    *blocks, output, _ = network
    save_layers({str(index): block for index, block in enumerate(blocks)} | {"output": output}, path, credit)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scans", type=Path, nargs="+", required=True, help="each folder is drawn from equally often")
    parser.add_argument("--fonts", type=Path, nargs="+", required=True)
    parser.add_argument("--credit", required=True, help="the scans' sources and terms, stored with the weights")
    parser.add_argument("--steps", type=int, default=7000)
    parser.add_argument("--learning-rate", type=float, default=5e-3)
    parser.add_argument("--start", type=Path, help="saved weights to go on from")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    scan_sets = [
        [Image.fromarray(synthetic_scan(label, seed)) for label in DEFAULT_CLASSES for seed in range(100, 115)]
    ]
    for folder in arguments.scans:
        scan_sets.append([Image.open(path).convert("L") for path in files_in([folder], (".jpeg", ".jpg", ".png"))])
    random = np.random.default_rng(arguments.seed)
    scan_sets.append(
        [
            unaveraged(scans[index], random)
            for scans in scan_sets
            for index in random.integers(len(scans), size=UNAVERAGED_SCANS)
        ]
    )
    fonts = files_in(arguments.fonts, (".otf", ".ttc", ".ttf"))
    drawer = PatchDrawer(scan_sets, fonts, random)
    network = build_network()
    if arguments.start:
        load(network, arguments.start, drawer)
    train(network, drawer, arguments.steps, arguments.learning_rate)
    save(network, arguments.out, arguments.credit)
