"""The tools for masks and lines, as functions of arrays."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from outlined import HEIGHT, WIDTH, outlined_scan

from octreview.domain.geometry import Spacing
from octreview.domain.outline import (
    BM,
    ILM,
    LESION_CLASSES,
    RPE,
    Drawing,
    FindingMask,
    LayerLines,
    Lesion,
    MaskClass,
    Outline,
    Provenance,
)
from octreview.errors import UserError
from octreview.review.drawing.between_slices import axial_shift, interpolated
from octreview.review.drawing.brush import Dab, paint_segment, region_to_fill
from octreview.review.drawing.comparison import Comparison
from octreview.review.drawing.corrected import as_proposal, laid_over
from octreview.review.drawing.cyst import cyst_at
from octreview.review.drawing.lines import along_edge, dragged_to, redrawn, without_columns
from octreview.review.drawing.packing import pack, unpack

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
points = st.tuples(st.floats(-20, WIDTH + 20), st.floats(-20, HEIGHT + 20))
PICTURE, CYST, HEIGHTS = outlined_scan(1)
LINES = replace(LayerLines.blank(PICTURE.shape), heights=HEIGHTS)


def disc(x, y, radius):
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    paint_segment(labels, Dab((x, y), radius), Dab((x, y), radius), 1)
    return labels


def by(reader, part):
    return replace(part, provenance=Provenance(reader))


def test_a_stroke_covers_the_ground_that_the_brush_passes():
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    box = paint_segment(labels, Dab((30, 50), 10, aspect=0.5), Dab((130, 50), 10, aspect=0.5), 2)
    assert (labels == 2).sum() == pytest.approx(100 * 20 + np.pi * 10 * 5, rel=0.01)
    assert labels[box.slices].sum() == labels.sum()


@seeded
@given(points, points)
def test_the_thinnest_stroke_has_no_holes(start, end):
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    paint_segment(labels, Dab(start, 0), Dab(end, 0), 1)
    x, y = np.floor(np.linspace(start, end, 300)).astype(int).T
    inside = (x >= 0) & (x < WIDTH) & (y >= 0) & (y < HEIGHT)
    assert labels[y[inside], x[inside]].all()


def test_only_an_enclosed_space_is_filled():
    ring = disc(80, 60, 20) - disc(80, 60, 18)
    assert np.array_equal(region_to_fill(ring, (80, 60)), disc(80, 60, 18))
    ring[60] = 0
    assert region_to_fill(ring, (80, 55)) is None
    walls = np.zeros_like(ring)
    walls[:, [40, 60]] = 1
    between = region_to_fill(walls, (50, HEIGHTS[ILM, 50] + 5), HEIGHTS)
    assert between.sum() == pytest.approx((HEIGHTS[RPE] - HEIGHTS[ILM])[41:60].sum(), rel=0.03)


def test_a_click_selects_a_cyst_and_nothing_in_tissue_or_vitreous():
    y, x = np.argwhere(CYST).mean(axis=0)
    found = cyst_at(PICTURE, (x + 5, y - 2))
    assert 2 * (found & (CYST > 0)).sum() / (found.sum() + CYST.sum()) > 0.9
    assert cyst_at(PICTURE, (80, 5)) is None and cyst_at(PICTURE, (8, HEIGHTS[ILM, 8] + 15)) is None


@seeded
@given(st.lists(st.tuples(st.sampled_from((ILM, RPE, BM, None)), st.lists(points, min_size=1, max_size=5)), max_size=6))
def test_no_edits_make_lines_cross_or_leave_the_picture(edits):
    lines = LINES
    for line, moves in edits:
        path = []
        for point in moves:
            path = dragged_to(path, point)
        lines = without_columns(lines, moves[0][0], moves[-1][0]) if line is None else redrawn(lines, line, path, 20)
    ilm, rpe, bm = laid_over(Drawing(lines=lines), Drawing(lines=LINES)).lines.heights
    assert not ((ilm > rpe) | (rpe > bm) | (ilm > bm) | (ilm < 0) | (bm > HEIGHT)).any()


@pytest.mark.parametrize("line", [ILM, RPE, BM])
def test_a_line_follows_its_edge_between_two_points(line):
    x, y = np.transpose(along_edge(PICTURE, line, (150.5, HEIGHTS[line, 150]), (10.5, HEIGHTS[line, 10])))
    assert np.abs(y - HEIGHTS[line, x.astype(int)]).mean() < 1 and len(x) == 141


def test_bruchs_membrane_does_not_climb_to_the_brighter_edge_over_a_detachment():
    picture = np.full((HEIGHT, WIDTH), 50, np.uint8)
    picture[76:80] = 220
    picture[76:80, 20:140] = 60
    picture[46:50, 20:140] = 220
    assert np.transpose(along_edge(picture, BM, (5, 80), (155, 80)))[1] == pytest.approx(80, abs=1.5)


def test_a_proposed_lesion_stays_between_the_lines_that_a_reader_moves():
    mask = CYST.copy()
    heights = HEIGHTS.copy()
    heights[RPE, 10:30] -= 8
    mask[np.arange(HEIGHT)[:, None] + 0.5 > heights[RPE]] = Lesion.PED
    mask[(np.arange(HEIGHT)[:, None] + 0.5 > heights[BM]) | (np.arange(WIDTH) >= 30) & (CYST == 0)] = 0
    proposal = as_proposal(Outline(heights, mask, (0, WIDTH)))
    assert laid_over(Drawing(lines=proposal.lines), proposal).mask is proposal.mask
    flattened = redrawn(proposal.lines, RPE, [(0, HEIGHT), (30, HEIGHT)], 1)
    assert np.array_equal(laid_over(Drawing(lines=flattened), proposal).mask.labels, CYST)
    own = by("a", proposal.mask)
    assert laid_over(Drawing(own, flattened), proposal).mask is own


def test_a_lesion_grows_between_two_slices_and_one_on_its_own_shrinks_away():
    small, large = (FindingMask(disc(80, 60, radius), LESION_CLASSES) for radius in (6, 18))
    empty = FindingMask(np.zeros_like(CYST))
    assert interpolated(small, large, 0.5).labels.sum() == pytest.approx(np.pi * 12**2, rel=0.1)
    areas = [interpolated(large, empty, share).labels.sum() for share in (0.2, 0.4, 0.6, 0.9)]
    assert large.labels.sum() > areas[0] > areas[1] > areas[2] > areas[3] == 0


def test_the_eyes_movement_between_slices_is_found():
    assert axial_shift(PICTURE, np.roll(PICTURE, 7, axis=0)) == pytest.approx(7)


def test_dice_and_distance_pool_the_scans_and_skip_an_author_against_themselves():
    left, wide = np.zeros((2, HEIGHT, WIDTH), np.uint8)
    left[:10, :10] = wide[:10, :30] = 1
    one = Drawing(by("a", FindingMask(left, LESION_CLASSES)), by("a", LINES))
    other = Drawing(by("b", FindingMask(wide, LESION_CLASSES)), by("b", replace(LINES, heights=HEIGHTS + 2)))
    comparison = Comparison().add(one, other, Spacing(0.01, 0.004)).add(one, one, Spacing(0.01, 0.004))
    assert comparison.in_words() == "Dice: intraretinal fluid 0.50; lines apart: ILM 8.0, RPE 8.0, BM 8.0 µm"
    assert comparison.scans == 1


@seeded
@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.integers(0, 2)), st.text())
def test_a_stored_mask_reads_back_unchanged(labels, name):
    legend = (MaskClass(name), LESION_CLASSES[1])
    back = unpack(pack(FindingMask(labels, legend)))
    assert np.array_equal(back.labels, labels) and back.legend == legend


@seeded
@given(arrays(np.float32, (3, 7), elements=st.floats(0, 2000, width=32) | st.just(np.nan)), arrays(bool, 7))
def test_stored_lines_read_back_to_a_hundredth_of_a_pixel(heights, without_retina):
    heights[:, without_retina] = np.nan
    stored = pack(LayerLines(heights, without_retina, 2000))
    back = unpack(stored)
    assert back.heights == pytest.approx(heights, abs=0.0052, nan_ok=True)
    assert np.array_equal(back.without_retina, without_retina) and pack(back) == stored


@settings(seeded, max_examples=200)
@given(
    st.sampled_from([pack(LINES), pack(FindingMask(CYST, LESION_CLASSES))]), st.integers(0, 250), st.binary(max_size=3)
)
def test_damage_to_what_is_stored_gives_an_error_or_leaves_the_arrays_whole(stored, place, damage):
    try:
        back = unpack(stored[:place] + damage + stored[place + 1 :])
    except UserError as error:
        assert "damaged" in str(error)
    else:
        if isinstance(back, FindingMask):
            assert np.array_equal(back.labels, CYST)
        else:
            assert np.array_equal(back.heights, unpack(stored).heights)
