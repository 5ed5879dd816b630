"""Version 2 of the framing holds hard scans, and hardly moves when their pixels hardly change."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from octreview.imaging.crop import Box, find_bscan
from octreview.imaging.drawn.distortions import distorted
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.imaging.frames.framing import Framing
from octreview.imaging.frames.retina import find_retina
from octreview.imaging.frames.steady_crop import find_whole_bscan
from octreview.imaging.frames.steady_retina import find_steady_retina

ROWS = np.arange(400)[:, None]
ACROSS = np.linspace(-1, 1, 384)
LEVEL = np.full_like(ACROSS, 260)
MOUND = np.exp(-((ACROSS / 0.6) ** 2))


def drawn(bruch=LEVEL, thickness=80, swelling=0, detachment=0, inner=90, epithelium=200, outer_rows=8, noise=5):
    """Return a plain retina, and its ILM and Bruch's membrane as shares of the height."""
    rpe = bruch - detachment
    ilm = rpe - thickness - swelling
    levels = np.where(bruch <= ROWS, 15 + 0.25 * epithelium * np.exp(-np.abs(ROWS - bruch) / 30), 15)
    levels = np.where((ilm <= ROWS) & (rpe > ROWS), 50, levels)
    levels = np.where((ilm <= ROWS) & (rpe - 0.4 * thickness > ROWS), inner, levels)
    levels = np.where((rpe - outer_rows <= ROWS) & (rpe > ROWS), epithelium, levels)
    levels = gaussian_filter(levels, 1) + np.random.default_rng(0).normal(0, noise, levels.shape)
    return levels.clip(0, 255).astype(np.uint8), np.array([ilm, bruch]) / len(ROWS)


HARD_SCANS = {
    "steep": {"bruch": 260 + 150 * ACROSS - 40 * ACROSS**2},
    "thin": {"thickness": 20, "outer_rows": 4},
    "noisy": {"noise": 45},
    "cut off above": {"bruch": 90 + 70 * ACROSS},
    "cut off below": {"bruch": 370 + 70 * ACROSS},
    "oedema over a dim epithelium": {"swelling": 110 * MOUND, "inner": 150, "epithelium": 110},
    "wide detachment": {"bruch": LEVEL + 60, "detachment": 170 * MOUND},
}


def framed(pixels):
    return Framing("retina", 128, 224, version=2).framed(pixels)


@pytest.mark.parametrize("name", HARD_SCANS)
def test_the_retina_lies_in_the_frame_and_fills_it(name):
    pixels, lines = drawn(**HARD_SCANS[name])
    retina = find_steady_retina(pixels)
    depths = (lines - np.polyval(retina.baseline, ACROSS))[(lines > 0) & (lines < 1)]
    assert -retina.above < depths.min() and depths.max() < retina.below
    assert np.ptp(depths) > 0.28 * (retina.above + retina.below)


def test_an_overexposed_layer_is_not_padding():
    pixels, _ = drawn(epithelium=300, outer_rows=20)
    assert framed(pixels).max(axis=0).min() > 200


def test_a_white_wedge_is_blackened_even_behind_a_black_margin():
    pixels, _ = drawn(bruch=LEVEL - 130)
    pixels[20 + 15 * ACROSS > ROWS] = 255
    page = np.pad(pixels, ((12, 0), (0, 0)))
    assert find_steady_retina(page).framed(page, 128, 224)[:30].max() < 40


def test_the_frame_moves_evenly_as_one_scan_fades_into_another():
    first, _ = drawn()
    second, _ = drawn(bruch=LEVEL + 3, thickness=86, epithelium=180)
    blends = [(first + share * (second - first.astype(float))).round() for share in np.linspace(0, 1, 40)]
    frames = np.array([framed(blend.astype(np.uint8)) for blend in blends], float)
    steps = np.abs(np.diff(frames, axis=0)).mean(axis=(1, 2))
    assert steps.max() < 1


@pytest.mark.parametrize("label", ["NORMAL", "CNV", "DME"])
def test_noise_of_one_grey_level_changes_the_frame_by_less(label):
    scan = synthetic_scan(label, 3)
    noisy = distorted(scan, lambda pixels, random: pixels + random.normal(size=pixels.shape).round(), 0)
    assert np.abs(framed(noisy).astype(float) - framed(scan)).mean() < 0.5


def test_an_ordinary_scan_lies_about_where_version_1_puts_it():
    scan = synthetic_scan("NORMAL", 1)
    first, second = find_retina(scan), find_steady_retina(scan)
    assert second.above + second.below == pytest.approx(first.above + first.below, rel=0.1)
    assert second.baseline == pytest.approx(first.baseline, abs=0.015)


@pytest.mark.parametrize("flip", [1, -1])
def test_an_even_layer_is_not_a_margin(flip):
    pixels, _ = drawn(noise=0.5)
    pixels[175:182, :200] = 240
    pixels[225:300] += np.random.default_rng(0).integers(0, 40, (75, len(ACROSS)), np.uint8)
    assert find_bscan(pixels[::flip]).height < 230
    assert find_whole_bscan(pixels[::flip]) == Box.around(pixels)


@pytest.mark.parametrize("page_colour", [0, 128, 255])
def test_a_footer_is_still_trimmed(page_colour):
    scan, _ = drawn()
    page = np.pad(scan, ((0, 60), (0, 0)), constant_values=page_colour)
    page[420:432, 20:200:3] = (page_colour + 128) % 256
    assert len(scan) <= find_whole_bscan(page).bottom < 420
