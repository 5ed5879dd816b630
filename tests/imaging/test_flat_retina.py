import numpy as np
import pytest
from outlined import outlined_scan

from octreview.imaging.crop import Box
from octreview.imaging.frames.flat_retina import FlatRetina


@pytest.mark.parametrize("change", [lambda frame: frame, FlatRetina.taller, lambda frame: frame.with_margin(20)])
def test_lines_and_masks_lie_on_the_framed_pixels_and_come_back_to_their_place_in_a_larger_picture(change):
    scan, mask, lines = outlined_scan(3)
    picture, mask = (np.pad(part, ((30, 10), (50, 5))) for part in (scan, mask))
    lines = np.pad(lines + 30, ((0, 0), (50, 5)), constant_values=np.nan)
    frame = change(FlatRetina.find(picture, Box(50, 30, 210, 150), 160, 320))

    framed, in_frame = frame.framed(picture).astype(float), frame.lines_in_frame(lines)
    steepest_drop = np.diff(framed, axis=0).argmin(axis=0) + 1
    assert abs(np.mean(steepest_drop - in_frame[2])) < 0.5
    assert framed[frame.mask_in_frame(mask) > 0].mean() < 30

    back = frame.lines_in_picture(in_frame, np.ones(160, bool))
    np.testing.assert_allclose(back, lines, atol=0.1)
    assert (frame.mask_in_picture(frame.mask_in_frame(mask)) != mask).sum() < 0.05 * mask.sum()


def test_an_overexposed_outer_retina_stays_bright_while_a_white_wedge_is_blackened():
    scan, _, lines = outlined_scan(3)
    rows = np.arange(len(scan))[:, None] + 0.5
    scan[(rows > lines[2] - 9) & (rows < lines[2])] = 255
    scan[:25, :60] = 255
    frame = FlatRetina.find(scan, Box.around(scan), 160, 320)
    framed = frame.framed(scan)
    assert framed[frame.lines_in_frame(lines - 3)[2].astype(int), np.arange(320)].min() > 150
    assert framed[frame.mask_in_frame(((rows < 22) & (np.arange(160) < 55)).astype(np.uint8)) > 0].max() < 50
