import pytest

from octreview.domain.geometry import Spacing
from octreview.review.marks import Mark


@pytest.mark.parametrize(
    ("shape", "points", "caption"),
    [
        ("box", ((110, 60), (10, 10)), "PED, 1000 × 200 µm"),
        ("polygon", ((0, 0), (100, 0), (0, 50)), "PED, 0.100 mm²"),
        ("point", ((5, 5),), "PED"),
    ],
)
def test_a_mark_has_a_size_only_where_the_spacing_is_known(shape, points, caption):
    mark = Mark(shape=shape, finding="PED", points=points, size=(512, 496))
    assert (mark.caption(Spacing(0.01, 0.004)), mark.caption(None)) == (caption, "PED")
