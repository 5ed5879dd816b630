import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from octreview.imaging.crop import Box
from octreview.imaging.drawn.distortions import CHANGES, distorted
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.imaging.frames.framing import VERSIONS, Framing

SAME_FIELD = [name for name in CHANGES if "field" not in name]


@pytest.fixture(scope="module", params=VERSIONS)
def framing(request):
    return Framing("retina", 128, 224, request.param)


def likeness(one, other):
    return np.corrcoef([np.ravel(Image.fromarray(each).reduce(8)) for each in (one, other)])[0, 1]


@pytest.mark.parametrize("change", SAME_FIELD)
def test_the_frame_is_much_the_same_whatever_the_scanner(framing, change):
    scan = synthetic_scan("DRUSEN", 1)
    assert likeness(framing.framed(distorted(scan, CHANGES[change], 0)), framing.framed(scan)) > 0.85


def test_a_curved_retina_is_flattened(framing):
    curved = distorted(synthetic_scan("NORMAL", 2), CHANGES["Curved and tilted"], 0)
    epithelium = (np.array(Image.fromarray(framing.framed(curved)).reduce((16, 1)))[::-1] > 150).argmax(0)
    assert np.ptp(epithelium) <= 4


def test_a_map_over_the_frame_lands_on_its_place_in_the_export(framing):
    export = distorted(synthetic_scan("NORMAL", 2), CHANGES["Fundus image and footer"], 0)
    bright = (framing.framed(export) > 170).astype(np.float32)
    (back,) = framing.unframed(bright[None], export)
    under = np.array(Image.fromarray(export).resize(back.shape[::-1]))
    assert not back[:, :120].any() and under[back > 0.7].mean() > 140


def test_the_users_crop_is_all_that_a_model_sees(framing):
    scan = synthetic_scan("CNV", 1)
    page = np.pad(scan, 100, constant_values=200)
    for view in (framing, Framing("whole", 64, 64)):
        assert np.array_equal(view.framed(page, Box(100, 100, 612, 596)), view.framed(scan, Box.around(scan)))


@settings(deadline=None, max_examples=150)
@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(arrays(np.uint8, st.tuples(st.integers(8, 90), st.integers(8, 300))))
def test_any_picture_gets_a_frame(framing, pixels):
    assert framing.framed(pixels).shape == (128, 224)
    assert np.isfinite(framing.unframed(np.ones((1, 8, 8), np.float32), pixels)).all()
