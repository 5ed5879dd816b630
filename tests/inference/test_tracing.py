import numpy as np

from octreview.domain.outline import BM, ILM, RPE, Lesion, Outline
from octreview.inference.outlines.packed_outline import pack, unpack
from octreview.inference.outlines.tracing import Probabilities, trace

ROWS, COLUMNS = 80, 60


def maps_with(heights=(20.3, 56.0, 60.0)):
    heights = np.broadcast_to(np.array(heights, float).reshape(3, -1), (3, COLUMNS))
    logits = -0.5 * (np.arange(ROWS)[:, None] + 0.5 - heights[:, None]) ** 2
    log_lines = logits - np.log(np.exp(logits).sum(1, keepdims=True))
    lesions = np.zeros((1, 3, ROWS // 2, COLUMNS), np.float32)
    return Probabilities(log_lines[None].astype(np.float32), lesions, np.ones((1, COLUMNS), np.float32))


def test_a_line_is_found_between_pixels_and_follows_a_steep_detachment():
    dome = 56 - 30 * np.clip(1 - np.abs(np.arange(COLUMNS) - 30) / 10, 0, 1)
    (tracing,) = trace(maps_with([np.full(COLUMNS, 20.3), dome, np.full(COLUMNS, 60)]))
    np.testing.assert_allclose(tracing.lines[ILM], 20.3, atol=0.05)
    np.testing.assert_allclose(tracing.lines[RPE], dome, atol=0.3)
    assert tracing.is_retina and not tracing.in_doubt and not tracing.mask.any()


def test_a_line_does_not_jump_to_a_floater_and_lines_never_cross():
    ilm = np.full(COLUMNS, 40.0)
    ilm[20:23] = 5
    (tracing,) = trace(maps_with([ilm, np.full(COLUMNS, 66), np.full(COLUMNS, 60)]))
    assert np.abs(tracing.lines[ILM] - 40).max() < 1
    assert not tracing.sure[ILM, 20:23].any() and tracing.sure[ILM, :20].all()
    assert (tracing.lines[RPE] <= tracing.lines[BM]).all()


def test_lines_that_are_vague_or_at_the_frames_edge_are_in_doubt():
    vague = maps_with()
    vague.log_lines[0, BM, :, 10:30] = -np.log(ROWS)
    assert trace(vague)[0].in_doubt
    assert trace(maps_with((0.5, 56, 60)))[0].in_doubt


def test_a_lesion_counts_only_between_the_right_lines_and_where_it_is_sure():
    maps = maps_with((20, 50, 70))
    irf, srf, ped = maps.lesions[0]
    irf[2:20, 5:10] = 0.99  # reaches into the vitreous
    irf[14:18, 20:25] = 0.7
    irf[15, 30] = 0.99
    srf[30:38, 35:40] = 0.99  # under the pigment epithelium
    ped[12:38, 45:50] = 0.99
    (tracing,) = trace(maps)
    rows, columns = np.nonzero(tracing.mask == Lesion.IRF)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (20, 39, 10, 19)
    assert not (tracing.mask == Lesion.SRF).any()
    rows, _ = np.nonzero(tracing.mask == Lesion.PED)
    assert (rows.min(), rows.max()) == (48, 69)


def test_a_picture_with_little_retina_is_none():
    maps = maps_with()
    maps.presence[0, 15:] = 0.1
    assert not trace(maps)[0].is_retina


def test_an_outline_comes_back_from_the_cache_whole():
    lines = np.array([[1.5, np.nan, 0], [2.25, np.nan, 3], [4, 700.0625, 4]], np.float32)
    for mask in (np.array([[0, 0, 0], [0, 3, 1], [0, 0, 0]], np.uint8), np.zeros((3, 3), np.uint8)):
        back = unpack(pack(Outline(lines, mask, (0, 2), in_doubt=True, rows=(1, 3))))
        np.testing.assert_array_equal(back.lines, lines)
        np.testing.assert_array_equal(back.mask, mask)
        assert (back.columns, back.rows, back.in_doubt) == ((0, 2), (1, 3), True)
    assert unpack(pack("unfamiliar")) == "unfamiliar"


def test_bruchs_membrane_is_bridged_where_it_would_jump_into_the_choroid():
    bm = np.full(COLUMNS, 50.0)
    bm[25:33] = 62
    maps = maps_with([np.full(COLUMNS, 20), np.full(COLUMNS, 46), bm])
    (tracing,) = trace(maps)
    assert np.abs(tracing.lines[BM] - 50).max() < 0.5 and tracing.in_doubt


def test_under_a_detachment_bruchs_membrane_cannot_sag_into_the_choroid():
    bump = np.clip(1 - ((np.arange(COLUMNS) - 30) / 14) ** 2, 0, 1) ** 2
    (sagging,) = trace(maps_with([np.full(COLUMNS, 20), 46 - 10 * bump, 50 + 18 * bump]))
    assert sagging.lines[BM].max() < 55 and sagging.in_doubt
    (level,) = trace(maps_with([np.full(COLUMNS, 20), 46 - 10 * bump, 50 + 2 * bump]))
    np.testing.assert_allclose(level.lines[BM], 50 + 2 * bump, atol=0.1)
    assert not level.in_doubt
