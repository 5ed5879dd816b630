"""A saved model keeps the preprocessing that it learned with."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.imaging.frames.framing import Framing
from octreview.models.card import MoESpec
from octreview.models.saved import SavedModel, save_card
from octreview.scans.folder import ScanFolder
from octreview.scans.pixel_cache import PixelCache

# The mean grey levels of 8 × 2 blocks, as release 0.3.0 frames these pictures. They must never be updated.
VERSION_1 = {
    ("scan", "whole"): [15, 15, 15, 15, 60, 49, 95, 70, 81, 100, 37, 45, 22, 24, 17, 18],
    ("scan", "retina"): [12, 12, 11, 21, 57, 71, 85, 77, 74, 61, 131, 118, 76, 78, 46, 47],
    ("inverted", "retina"): [12, 12, 11, 22, 57, 72, 85, 77, 75, 61, 132, 119, 76, 79, 46, 47],
    ("export", "retina"): [11, 11, 25, 31, 68, 65, 75, 62, 71, 66, 141, 139, 71, 69, 42, 44],
}


def picture(name):
    if name == "export":
        export = np.zeros((560, 1008), np.uint8)
        export[:496, :496] = 150
        export[:496, 496:] = synthetic_scan("DME", 1)
        export[520:530, 20:200:4] = 255
        return export
    scan = synthetic_scan("CNV", 1)
    return 255 - scan if name == "inverted" else scan


@pytest.mark.parametrize(("name", "view"), VERSION_1)
def test_version_1_frames_a_picture_as_it_always_has(name, view):
    blocks = Framing(view, 128, 224, version=1).framed(picture(name)).reshape(8, 16, 2, 112).mean((1, 3))
    np.testing.assert_allclose(blocks.ravel(), VERSION_1[name, view], atol=1)


@pytest.mark.parametrize("release", ["0.1", "0.2", "0.3"])
def test_a_card_that_names_no_version_has_the_first(release):
    assert SavedModel.open(Path(__file__).parents[1] / "samples" / f"run-{release}").card.network.framing.version == 1


def test_another_version_shares_neither_answers_nor_pixels(starter, scans, cache, tmp_path):
    network = MoESpec(**starter.card.network.model_dump() | {"preprocessing": 1})
    older = save_card(
        shutil.copytree(starter.folder, tmp_path / "older"), starter.card.model_copy(update={"network": network})
    )
    assert (
        '"preprocessing": 1' in (older.folder / "card.json").read_text("utf-8") and older.identity != starter.identity
    )

    folder = ScanFolder(scans)
    scan = folder.scans()[0]
    digests = [folder.read(scan).digest]
    PixelCache(folder, starter.card.network.framing, cache).read([scan], digests, keep=True)
    (scans / scan.path).unlink()
    for model, is_stored in ((starter, True), (older, False)):
        (reading,) = PixelCache(folder, model.card.network.framing, cache).read([scan], digests, keep=False)
        assert (reading.pixels is not None) == is_stored


def test_a_run_learns_with_the_version_that_its_recipe_names(train_small):
    finished, _ = train_small("cascade-paper", "network.view=retina", "network.preprocessing=2")
    assert SavedModel.open(finished.model.folder).card.network.framing == Framing("retina", 72, 128, version=2)
