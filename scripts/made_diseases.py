"""These changes give a real normal scan a disease, of the kinds that the open data sets have too few of."""

from dataclasses import replace

import numpy as np
import torch
from flat_scan import HEIGHT, ROWS, THICKNESS, WIDTH, FlatScan, grain, hill, sample_rows, wave
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from octreview.domain.outline import BM, ILM, RPE
from octreview.training.data.augment import Draws
from octreview.training.segmenter.lesions import make_lesions

LOWEST_DRUSEN = 0.105 * THICKNESS  # graders pass smaller ones as normal ageing
LOWEST_FLUID = 0.12 * THICKNESS
LEAST_SWELLING = 0.25 * THICKNESS  # of an oedema without cysts


def _with_lesion(scan: FlatScan, kind: str, random: Generator) -> FlatScan:
    """Lift the layers over one of the lesions that a segmenter also learns from."""
    draw = Draws(torch.empty(1, 1, HEIGHT, WIDTH), torch.Generator().manual_seed(int(random.integers(2**62))))
    lines = torch.from_numpy(scan.lines).float()[None, :, None]
    made = make_lesions(torch.from_numpy(ROWS), lines, torch.ones(1), draw, {kind: 1})
    fill = made.fill[0, 0].numpy()
    filling = sample_rows(scan.grey, made.fill_rows[0, 0].numpy()) + made.fill_level[0, 0].numpy() * scan.brightest
    grey = sample_rows(scan.grey, made.source_rows[0, 0].numpy())
    lifted = FlatScan(grey, made.lines[0, :, 0].numpy(), fill.sum(0)).painted(filling, fill)
    return replace(lifted, grey=lifted.grey * made.shadow[0, 0].numpy())


def with_drusen(scan: FlatScan, random: Generator) -> FlatScan:
    while True:
        made = _with_lesion(scan, "drusen", random)
        if made.lesion[WIDTH // 8 : -WIDTH // 8].max() >= LOWEST_DRUSEN:
            return made


def with_lower_drusen(scan: FlatScan, random: Generator) -> FlatScan:
    """Real drusen keep their texture when they are made smaller."""
    height = scan.lines[BM] - scan.lines[RPE]
    excess = (height - np.quantile(height, 0.15)).clip(0)
    kept_share = max(random.uniform(0.35, 0.8), 1.2 * LOWEST_DRUSEN / max(excess.max(), 1))
    drop = excess * (1 - min(kept_share, 1))
    old = [scan.lines[ILM], scan.row_at(0.92), scan.lines[RPE], scan.lines[BM]]
    return scan.with_rows_moved(old, [old[0] + gaussian_filter1d(drop, 12) / 2, old[1] + drop, old[2] + drop, old[3]])


def with_subretinal_fluid(scan: FlatScan, random: Generator) -> FlatScan:
    """Published scans of CNV cross its membrane, but many slices of such an eye show only the fluid around it."""
    while True:
        made = _with_lesion(scan, "subretinal fluid", random)
        if made.lesion.max() >= LOWEST_FLUID:
            return made


def with_detachment(scan: FlatScan, random: Generator) -> FlatScan:
    return _with_lesion(scan, "detachment", random)


def with_oedema(scan: FlatScan, random: Generator) -> FlatScan:
    """The retina swells, with cysts or diffusely, and often with exudates."""
    while True:
        made = _with_lesion(scan, "oedema", random)
        swelling = made.thickness - scan.thickness
        has_cysts = made.lesion.sum() > 60
        if has_cysts or swelling.max() > LEAST_SWELLING:
            break
    where = swelling.clip(0) / swelling.max()
    # Diffuse oedema is darker and spongier than the layers that it has stretched.
    depth = (ROWS - made.lines[ILM]) / (made.lines[RPE] - made.lines[ILM])
    sponge = (
        (random.uniform(0.05, 0.3) + 0.13 * grain(random, (2.2, 1.5)))
        * where
        * (1 - ((depth - 0.62) / 0.27) ** 2).clip(0)
    )
    made = replace(made, grey=made.grey * (1 - sponge))
    if has_cysts and random.random() < 0.5:
        return made
    return _with_exudates(made, random.choice(WIDTH, random.integers(4, 30), p=where / where.sum()), random)


def _with_exudates(scan: FlatScan, columns: np.ndarray, random: Generator) -> FlatScan:
    """Unlike vessels, exudates lie in the middle layers. The larger ones cast a shadow."""
    spots = np.zeros_like(scan.grey)
    shadow = np.zeros_like(scan.grey)
    for column in columns:
        radius = 0.9 + random.exponential(0.8)
        row = scan.row_at(random.uniform(0.38, 0.8))[column]
        profile = hill(column, radius)
        spots += profile * np.exp(-(((ROWS - row) / (radius * random.uniform(0.8, 1.5))) ** 2))
        if radius > 2:
            shadow += 0.35 * profile * (row + 2 * radius < ROWS)
    shaded = replace(scan, grey=scan.grey * (1 - shadow.clip(0, 0.7)))
    return shaded.painted(scan.brightest * random.uniform(0.9, 1.2), 1.5 * spots)


def with_membrane(scan: FlatScan, random: Generator) -> FlatScan:
    """An epiretinal membrane is a taut bright line. It lifts and wrinkles the inner retina, and touches its crests."""
    extent = (2 * hill(WIDTH * random.uniform(0.3, 0.7), WIDTH * random.uniform(0.18, 0.5)) - 0.3).clip(0, 1)
    ilm = scan.lines[ILM]
    taut = gaussian_filter1d(minimum_filter1d(ilm, int(random.integers(9, 70))), 9)
    lift = (
        THICKNESS * random.uniform(0, 0.7) * hill(WIDTH * random.uniform(0.4, 0.6), WIDTH * random.uniform(0.12, 0.35))
    )
    membrane = ilm + extent * (taut - ilm - lift + 0.6 * wave(random, 35))
    folds = np.abs(wave(random, random.uniform(7, 20))) * (wave(random, 70) + random.uniform(0.2, 1.2)).clip(0, 1.5)
    gap = extent * folds * random.uniform(2, 7)
    old = [ilm, scan.row_at(0.3), scan.row_at(0.85)]
    middle = old[1] + 0.75 * (membrane - ilm) + 0.4 * gaussian_filter1d(gap, 4)
    lifted = scan.with_rows_moved(old, [np.minimum(membrane + gap, middle - 2), middle, old[2]])
    cover = np.exp(-(((ROWS - membrane) / random.uniform(1.1, 2.2)) ** 2)) * (3 * extent).clip(0, 1)
    return lifted.painted(scan.brightest * random.uniform(0.85, 1.25) * (1 + 0.1 * grain(random, 0.8)), 1.2 * cover)
