"""`measure` gives the numbers of `octreview measure`. A stand-in for the segmenter reads outlines from the greys."""

import numpy as np
import pytest
from phantoms import MIDDLE, GreyOutliner, Phantom, as_picture, dome, raster

import octreview as api
from octreview.domain.outline import Lesion

PROTOCOL = "raster:6x2x1,downwards"
WET = Phantom(lambda x, y: 300 + 0 * x, {Lesion.SRF: dome((MIDDLE[0] + 2, MIDDLE[1]), 0.8, 100)})


@pytest.fixture
def cube(monkeypatch):
    for module in ("inference.outliner", "api.models"):
        monkeypatch.setattr(f"octreview.{module}.Outliner", GreyOutliner)
    return np.array([as_picture(WET.outline(position)) for position in raster(9, height=2)])


def test_a_file_and_its_array_get_the_commands_numbers(cube, octreview, read_csv, tmp_path):
    np.save(tmp_path / "cube.npy", cube)
    octreview("measure", tmp_path / "cube.npy", "--out", tmp_path / "m.csv", "--protocol", PROTOCOL)
    (row,) = read_csv(tmp_path / "m.csv")
    (of_file,) = api.measure(tmp_path / "cube.npy", protocol=PROTOCOL)
    assert {column: "" if value is None else str(value) for column, value in of_file.items()} == row
    (of_array,) = api.measure(cube, protocol=PROTOCOL, outlines=True)
    assert of_array.cst_um == of_file["cst_um"] > 0 and of_array.srf_nl == of_file.srf_nl > 0
    assert (of_array.outlines[4].mask == Lesion.SRF).any()


def test_a_volumes_slices_may_come_in_any_order(cube, tmp_path):
    np.save(tmp_path / "cube.npy", cube)
    slices = api.open(tmp_path / "cube.npy").scans
    assert api.measure([*slices[::2], *slices[1::2]], protocol=PROTOCOL) == api.measure(slices, protocol=PROTOCOL)


def test_microns_need_a_spacing_and_a_volume_needs_all_its_slices(cube, tmp_path):
    (unknown,) = api.measure(cube)
    assert unknown.mean_um is None and unknown.mean_px > 0
    assert api.measure(cube, spacing=(0.02, 0.004, None))[0].srf_nl is None
    (stated,) = api.measure(cube, spacing=(0.02, 0.004, 0.25))
    assert stated.mean_um == pytest.approx(4 * unknown.mean_px, abs=0.5) and stated.srf_nl > 0
    np.save(tmp_path / "cube.npy", cube)
    every_other = api.open(tmp_path / "cube.npy").scans[::2]
    assert [(part.slices, part.srf_nl) for part in api.measure(every_other, protocol=PROTOCOL)] == [(1, None)] * 5
    for spacing in ((11.3, 3.9), 0.0039):
        with pytest.raises(api.UserError, match="in millimetres"):
            api.measure(cube, spacing=spacing)
