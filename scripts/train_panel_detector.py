"""Trains the networks that find the panels of an export or printout, on pages that it composes from real B-scans.

python scripts/train_panel_detector.py --scans FOLDER... --fundus FILE... --credit TEXT [--state FILE]

The shipped weights had two runs of 5,400 pages: 5,500 steps at a learning rate of 0.006 with few turned or inverted
B-scans, and then the defaults.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from drawn_pages import BSCAN, RETINA, TURNS, Example, PageDrawer, Source
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from small_networks import Block, Optimizer, files_in, save_layers
from torch import nn
from torch.nn import functional
from tqdm import trange

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.imaging.panel_detector import (
    GLANCE_CHANNELS,
    LEVEL_CHANNELS,
    LEVEL_DEPTHS,
    RISING_CHANNELS,
    WEIGHTS,
    glance_at,
    mapped_size,
    network_input,
)
from octreview.imaging.text_detector import Layer

ASPECTS = (0.5, 0.75, 0.75, 1, 1.35, 1.35, 1.8, 2.2, 3)  # of the pages, width over height
LONE_SHARE = 0.07  # of the pages
GLANCE_SIZES = ((160, 96), (128, 96), (96, 128))  # as many small pictures as pages are drawn for the glance alone
TURNED_SHARE = 0.17  # of the steps
SCANS_A_FOLDER = 500
PAGES_A_STEP, GLANCES_A_STEP = 4, 64
SEAM_WEIGHT = 3  # of the cells just outside a core, which keep two panels apart
LEARNING_RATE = 4e-3


class Glance(nn.Module):
    """It is `lone_scan_logit` in torch."""

    def __init__(self) -> None:
        super().__init__()
        self.layers: dict[str, nn.Module] = {}
        channels = 3
        for index, width in enumerate(GLANCE_CHANNELS):
            self.layers[f"glance.{index}"] = Block(channels, Layer(3, width, 2))
            channels = width
        self.layers["glance.output"] = nn.Conv2d(channels, 1, 1)
        self.in_order = nn.Sequential(*self.layers.values())

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.in_order(pictures).mean((1, 2, 3))


class Mapper(nn.Module):
    """It is `panel_maps` in torch."""

    def __init__(self) -> None:
        super().__init__()
        self.layers: dict[str, nn.Module] = {}
        channels = 3
        for level, (width, depth) in enumerate(zip(LEVEL_CHANNELS, LEVEL_DEPTHS, strict=True)):
            for layer in range(depth + 1):
                self.layers[f"down.{level}.{layer}"] = Block(channels, Layer(3, width, 1 if layer else 2))
                channels = width
        for level, width in RISING_CHANNELS.items():
            self.layers[f"lift.{level}"] = nn.Conv2d(channels, LEVEL_CHANNELS[level], 1)
            self.layers[f"up.{level}"] = Block(LEVEL_CHANNELS[level], Layer(3, width, 1))
            channels = width
        self.layers["output"] = nn.Conv2d(channels, TURNS + 4, 1)
        self.registered = nn.ModuleList(self.layers.values())

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        levels = []
        for level, depth in enumerate(LEVEL_DEPTHS):
            for layer in range(depth + 1):
                features = self.layers[f"down.{level}.{layer}"](features)
            levels.append(features)
        for level in RISING_CHANNELS:
            from_below = functional.interpolate(self.layers[f"lift.{level}"](features), scale_factor=2)
            features = self.layers[f"up.{level}"](levels[level] + from_below)
        return self.layers["output"](features)


def logits_of(network: nn.Module, pictures: Sequence[NDArray], random: Generator) -> torch.Tensor:
    """Scores RGB pictures, each at a brightness and contrast of its own."""
    inputs = torch.from_numpy(network_input(np.stack(pictures))).permute(0, 3, 1, 2)
    gain, offset = torch.from_numpy(random.normal(0, 0.07, (2, len(pictures), 1, 1, 1))).float()
    with torch.autocast("cpu", torch.bfloat16):
        return network(inputs.mul_(1 + gain).add_(offset)).float()


def mirrored(picture: NDArray, target: NDArray) -> tuple[NDArray, NDArray]:
    target = target[..., ::-1].copy()
    target[TURNS] = (4 - target[TURNS]) % 4
    return picture[:, ::-1], target


def turned(picture: NDArray, target: NDArray, turns: int) -> tuple[NDArray, NDArray]:
    """Turns a page anticlockwise, as a sheet may lie in a scanner."""
    target = np.rot90(target, turns, axes=(1, 2)).copy()
    target[TURNS] = (target[TURNS] + 4 - turns) % 4
    return np.rot90(picture, turns), target


def map_loss(logits: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    shares = target[:, :TURNS] / 255
    losses = functional.binary_cross_entropy_with_logits(logits[:, :TURNS], shares, reduction="none")
    core = shares[:, BSCAN]
    seams = functional.max_pool2d(core, 5, stride=1, padding=2) - core
    turns = functional.cross_entropy(logits[:, TURNS:], target[:, TURNS].long(), reduction="none")
    return losses.mean() + (SEAM_WEIGHT * seams * losses[:, BSCAN]).mean() + (shares[:, RETINA] * turns).mean()


def train_mapper(network: Mapper, pages: Sequence[Sequence[Example]], steps: int, random: Generator) -> None:
    """`pages` has a list for each size."""
    optimizer = Optimizer(network, steps, LEARNING_RATE)
    progress = trange(steps, mininterval=20)
    for step in progress:
        of_one_size = pages[step % len(pages)]
        batch = [of_one_size[index][:2] for index in random.integers(len(of_one_size), size=PAGES_A_STEP)]
        batch = [mirrored(*example) if random.random() < 0.5 else example for example in batch]
        if random.random() < TURNED_SHARE:
            batch = [turned(*example, int(random.choice([1, 3]))) for example in batch]
        elif random.random() < TURNED_SHARE:
            batch[0] = turned(*batch[0], 2)
        pictures, targets = zip(*batch, strict=True)
        loss = map_loss(logits_of(network, pictures, random), torch.from_numpy(np.stack(targets)))
        optimizer.step(loss, step)
        progress.set_postfix(loss=loss.item(), refresh=False)
    # Four pages say little about the mean of all, so the batch norms are measured again on many.
    batches = ([example.picture for example in examples[start : start + 16]] for examples in pages for start in (0, 16))
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    with torch.no_grad():
        for pictures in batches:
            logits_of(network, pictures, random)


def train_glance(network: Glance, examples: Sequence[Example], steps: int, random: Generator) -> None:
    glances = np.stack([glance_at(Image.fromarray(example.picture)) for example in examples])
    answers = torch.tensor([float(example.is_lone_scan) for example in examples])
    optimizer = Optimizer(network, steps, LEARNING_RATE)
    for step in trange(steps, mininterval=20):
        batch = random.integers(len(glances), size=GLANCES_A_STEP)
        pictures = glances[batch, :, :: random.choice([1, -1])]
        logits = logits_of(network, pictures, random)
        optimizer.step(functional.binary_cross_entropy_with_logits(logits, answers[batch]), step)


def read_sources(folders: Sequence[Path], random: Generator) -> list[list[Source]]:
    drawn = [Image.fromarray(synthetic_scan(label, seed)) for label in DEFAULT_CLASSES for seed in range(100, 110)]
    sets = []
    for folder in folders:
        paths = files_in([folder], (".jpeg", ".jpg", ".png"))
        sets.append([Source.of(Image.open(paths[index])) for index in random.permutation(len(paths))[:SCANS_A_FOLDER]])
    sets[0] += map(Source.of, drawn)
    return sets


def draw_examples(drawer: PageDrawer, count: int) -> tuple[list[list[Example]], list[Example]]:
    """Returns the pages of each size, and the small pictures."""
    sizes = [mapped_size(round(1000 * aspect), 1000) for aspect in ASPECTS]
    pages = [[drawer.example(*size, drawer.chance(LONE_SHARE)) for _ in range(count // len(sizes))] for size in sizes]
    return pages, [drawer.example(*drawer.pick(GLANCE_SIZES), drawer.chance(0.6), simple=True) for _ in range(count)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scans", type=Path, nargs="+", required=True, help="each folder is drawn from equally often")
    parser.add_argument("--fundus", type=Path, nargs="+", required=True, help="colour photographs")
    parser.add_argument("--credit", required=True, help="the pictures' sources and terms, stored with the weights")
    parser.add_argument("--pages", type=int, default=5400)
    parser.add_argument("--steps", type=int, default=3600)
    parser.add_argument("--glance-steps", type=int, default=1000)
    parser.add_argument("--state", type=Path, help="a file to go on from if it exists, and to write at the end")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    random = np.random.default_rng(arguments.seed)
    photographs = [Image.open(path).convert("RGB").resize((704, 704)) for path in arguments.fundus]
    pages, small_pictures = draw_examples(
        PageDrawer(read_sources(arguments.scans, random), photographs, random), arguments.pages
    )
    glance, mapper = Glance(), Mapper()
    both = nn.ModuleList([glance, mapper]).to(memory_format=torch.channels_last)
    if arguments.state and arguments.state.exists():
        both.load_state_dict(torch.load(arguments.state))
    train_glance(
        glance,
        [example for examples in [*pages, small_pictures] for example in examples],
        arguments.glance_steps,
        random,
    )
    train_mapper(mapper, pages, arguments.steps, random)
    save_layers(glance.layers | mapper.layers, arguments.out, arguments.credit)
    if arguments.state:
        torch.save(both.state_dict(), arguments.state)
