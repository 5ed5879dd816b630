"""Trains the detector of the optic disc.

python scripts/train_disc_detector.py --layers FOLDER --scans FOLDER... --credit TEXT [--hold-out-eyes]

`--layers` is Yukun Guo's set, with `images` and `masks`. `--scans` are Kermany's and OCTDL's macular scans under their
own names. A quarter of their patients are kept back, so that `benchmarks/optic_disc.py` can test on them.
"""

import argparse
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from disc_examples import Example, Source, example_of, framed_example, grafted, mirrored_disc, opening_in, source_of
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from small_networks import Block, Optimizer, files_in, save_layers
from torch import nn
from tqdm import trange

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.imaging.drawn.non_scans import non_scan
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.imaging.optic_disc import FRAME_LAYERS, INNER_SCORES, ROW_LAYER, STRIDE, WEIGHTS, WIDTH
from octreview.imaging.text_detector import network_input

# The scans through the disc among `--layers`, by eye. They were grouped by a model, from the pictures.
EYES = (
    (4, 75, 109), (14, 110), (22, 111), (27, 112), (36, 76, 98, 113), (37, 77, 99, 114), (49, 78, 100, 115),
    (54, 83, 101, 116), (55, 84, 102, 117), (56, 85, 103, 118), (58, 87, 104, 119), (60, 89, 105, 120),
    (61, 90, 106), (64, 93, 107), (70, 96, 108),
)  # fmt: skip
HELD_OUT_EYES = EYES[::3]
# Macular scans that end in the disc, with the place of its rim as a share of the width. A model read these too.
DISC_RIMS = {
    "CNV-1112835-225": 0.12, "CNV-1188386-436": 0.15, "CNV-13823-1": 0.89, "CNV-1699976-279": 0.145,
    "CNV-2437193-62": 0.87, "CNV-2655276-16": 0.88, "CNV-5674369-1": 0.84, "CNV-5760454-1": 0.1,
    "CNV-6566667-175": 0.89, "CNV-6652117-163": 0.15, "CNV-6668596-105": 0.885, "CNV-6668596-143": 0.89,
    "CNV-732516-138": 0.9, "CNV-7907754-468": 0.12, "CNV-904464-216": 0.14, "CNV-9642260-254": 0.1,
    "DME-15307-9": 0.89, "DME-8056259-14": 0.08, "DME-8861620-2": 0.12, "DRUSEN-6193297-5": 0.11,
    "DRUSEN-8549730-30": 0.87, "DRUSEN-8606803-1": 0.9, "DRUSEN-9059831-2": 0.09, "DRUSEN-9781522-1": 0.14,
    "NORMAL-12494-8": 0.88, "NORMAL-6070433-46": 0.87, "NORMAL-6530663-1": 0.92, "amd_1101816_2": 0.91,
    "amd_1101816_4": 0.11, "amd_1168623_1": 0.87, "amd_1168623_2": 0.14, "erm_2310962_1": 0.145,
    "erm_4409880_3": 0.835, "erm_6532944_1": 0.13, "erm_7815098_2": 0.145, "erm_8851485_2": 0.87,
    "no_1573735_1": 0.165, "no_2497093_3": 0.155, "no_2497093_5": 0.125, "no_2963516_3": 0.15,
    "no_4013465_1": 0.125, "no_4478714_4": 0.15, "no_5128512_1": 0.11, "no_5232582_3": 0.89,
    "no_5404372_1": 0.835, "no_5404372_3": 0.18, "no_6052119_2": 0.115, "no_6053204_5": 0.14,
    "no_6731956_2": 0.9, "no_7224912_1": 0.135, "no_7232197_1": 0.125, "no_7232197_2": 0.175,
    "no_7468093_1": 0.145, "no_7856551_2": 0.845, "no_7955135_2": 0.165, "no_8382920_2": 0.17,
    "no_8720079_2": 0.135, "no_9504302_3": 0.16, "no_9663705_1": 0.17,
}  # fmt: skip
DISC_EXAMPLES, LAYERS_EXAMPLES, EXAMPLES_A_SCAN, NON_SCANS = 4500, 2000, 2, 300
DISCS, MACULAE, HARD_MACULAE = 20, 32, 12  # in a batch
GRAFTED_SHARE = 0.3
LEARNING_RATE = 6e-3
PLACES = np.arange(0, WIDTH, STRIDE) / (WIDTH - 1)  # of the scores


def is_held_out(path: Path) -> bool:
    patient = re.split("[-_]", path.stem)[1]
    return zlib.crc32(patient.encode()) % 4 == 0


def build_network() -> nn.Sequential:
    blocks = []
    channels = 1
    for layer in (*FRAME_LAYERS, ROW_LAYER):
        blocks.append(Block(channels, layer))
        channels = layer.channels
    output = nn.Conv2d(ROW_LAYER.channels, 1, 1)
    nn.init.constant_(output.bias, -2)
    column_maxima = nn.AdaptiveMaxPool2d((1, None))
    return nn.Sequential(*blocks[:-1], column_maxima, blocks[-1], output).to(memory_format=torch.channels_last)


def read_layers(folder: Path, held_out_eyes: Sequence[tuple[int, ...]]) -> tuple[list[Source], list[Source]]:
    """Returns the discs to learn from, and the macular scans, which hold the only macular holes."""
    discs, maculae = [], []
    for path in files_in([folder / "images"], (".png",)):
        eye = next((eye for eye in EYES if int(path.stem) in eye), None)
        if eye is None:
            maculae.append(source_of(Image.open(path)))
        elif eye not in held_out_eyes:
            discs.append(source_of(Image.open(path), opening_in(folder / "masks" / path.name)))
    return discs, maculae


def varied(sources: Sequence[Source], count: int, random: Generator) -> list[Example]:
    return [example_of(sources[index % len(sources)], random) for index in range(count)]


def other_pictures(sources: Sequence[Source], random: Generator) -> list[Example]:
    """Returns pictures that are no upright scan, which are for a model's gate to name, and drawn scans."""
    pictures = [non_scan(seed) for seed in range(NON_SCANS)]
    for index in random.integers(len(sources), size=NON_SCANS):
        pictures += [sources[index].pixels[::-1], sources[index].pixels.T]
    pictures += [synthetic_scan(label, seed) for label in DEFAULT_CLASSES for seed in range(100, 115)]
    return [framed_example(np.ascontiguousarray(pixels)) for pixels in pictures]


def targets_of(example: Example) -> tuple[NDArray, NDArray]:
    """Returns which scores should say disc, and which should not. The others are free."""
    if example.opening is None:
        inner = np.zeros(len(PLACES), bool)
        inner[INNER_SCORES] = True  # nobody has marked the discs at the edges of macular scans
        return np.zeros_like(inner), inner
    left, right = example.opening
    distances = np.abs(PLACES - (left + right) / 2)
    is_nearest = distances == distances.min()
    if left < 0 or right > 1:  # a disc that the edge cuts through must not reach the inner scores
        return is_nearest & (distances < 0.05), distances > 0.1
    return is_nearest | (distances < (right - left) / 6), distances > max(0.1, (right - left) / 2)


def losses_of(network: nn.Module, examples: Sequence[Example], random: Generator) -> torch.Tensor:
    frames = np.stack([example.frame for example in examples])
    is_disc, is_other = (np.stack(part) for part in zip(*map(targets_of, examples), strict=True))
    flipped = random.random(len(examples)) < 0.5
    for array in (frames, is_disc, is_other):
        array[flipped] = array[flipped][..., ::-1]
    gains = np.exp(random.normal(0, 0.1, (len(frames), 1, 1))).astype(np.float32)
    inputs = torch.from_numpy(network_input(frames * gains))[:, None].contiguous(memory_format=torch.channels_last)
    with torch.autocast("cpu", torch.bfloat16):
        logits = network(inputs).flatten(1).float()
    is_disc, is_other = torch.from_numpy(is_disc), torch.from_numpy(is_other)
    misses = (nn.functional.softplus(-logits) * is_disc).sum(1) / is_disc.sum(1).clamp(min=1)
    false_alarms = (nn.functional.softplus(logits) * is_other).sum(1)
    return misses + false_alarms


def train(network: nn.Module, discs: list[Example], maculae: list[Example], steps: int, random: Generator) -> None:
    optimizer = Optimizer(network, steps, LEARNING_RATE)
    last_losses = np.full(len(maculae), 0.05)
    progress = trange(steps, mininterval=20)
    for step in progress:
        hard = random.choice(len(maculae), HARD_MACULAE, p=last_losses / last_losses.sum())
        chosen = np.concatenate([hard, random.integers(len(maculae), size=MACULAE)])
        examples = [maculae[index] for index in chosen]
        examples += [discs[index] for index in random.integers(len(discs), size=DISCS)]
        for index in np.flatnonzero(random.random(len(examples)) < GRAFTED_SHARE):
            if index >= HARD_MACULAE:
                examples[index] = grafted(examples[index], maculae[random.integers(len(maculae))], random)
        losses = losses_of(network, examples, random)
        optimizer.step(losses.mean(), step)
        last_losses[chosen] = losses[: len(chosen)].detach().clamp(1e-3, 1).numpy()
        progress.set_postfix(loss=losses.mean().item(), refresh=False)


def examples_from(
    layers: Path, paths: Sequence[Path], hold_out_eyes: bool, random: Generator
) -> tuple[list[Example], list[Example]]:
    """Returns the examples with a disc, and those without."""
    discs, layers_maculae = read_layers(layers, HELD_OUT_EYES if hold_out_eyes else ())
    scans = [source_of(Image.open(path)) for path in paths]
    maculae = [framed_example(source.pixels) for source in scans + layers_maculae]
    maculae += varied(scans, EXAMPLES_A_SCAN * len(scans), random)
    maculae += varied(layers_maculae, LAYERS_EXAMPLES, random)
    maculae += other_pictures(scans, random)
    mirrored = []
    for path in paths:
        if path.stem in DISC_RIMS:
            mirrored += [mirrored_disc(Image.open(path), DISC_RIMS[path.stem], kept) for kept in (0.5, 0.8)]
    return varied(discs, DISC_EXAMPLES, random) + varied(mirrored, DISC_EXAMPLES, random), maculae


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--layers", type=Path, required=True)
    parser.add_argument("--scans", type=Path, nargs="+", required=True)
    parser.add_argument("--credit", required=True, help="the scans' sources and terms, stored with the weights")
    parser.add_argument("--hold-out-eyes", action="store_true", help="keep a third of the discs for a test")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    random = np.random.default_rng(arguments.seed)
    paths = [path for path in files_in(arguments.scans, (".jpeg", ".jpg")) if not is_held_out(path)]
    discs, maculae = examples_from(arguments.layers, paths, arguments.hold_out_eyes, random)
    network = build_network()
    train(network, discs, maculae, arguments.steps, random)
    blocks = [module for module in network if isinstance(module, Block)]
    layers = {str(index): block for index, block in enumerate(blocks)}
    save_layers({**layers, "output": network[-1]}, arguments.out, arguments.credit)
