import numpy as np

from octreview.imaging.crop import Box
from octreview.imaging.panels import _split_between_retinas


def test_three_retinas_above_each_other_each_get_their_own_part():
    retina = np.zeros((60, 20), bool)
    for top in (8, 28, 48):
        retina[top : top + 4] = True
    parts = _split_between_retinas(Box(0, 2, 20, 58), retina)
    assert [(part.top, part.bottom) for part in parts] == [(2, 19), (21, 39), (41, 58)]
