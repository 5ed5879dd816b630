import numpy as np

from octreview.imaging.crop import Box
from octreview.imaging.frames.framing import Framing
from octreview.scans.corrections import Corrections
from octreview.scans.folder import ScanFolder
from octreview.scans.pixel_cache import PixelCache

FRAMING = Framing("retina", 40, 64)


def test_processes_and_the_cache_give_the_pixels_of_a_plain_read(synthetic, cache, monkeypatch):
    folder = ScanFolder(synthetic)
    plain = folder.read_all(scans := folder.scans(), FRAMING)
    digests, source = [each.digest for each in plain], PixelCache(folder, FRAMING, cache)
    monkeypatch.setattr("octreview.support.parallel.FEWEST_PROCESSES", 1)
    monkeypatch.setattr("octreview.support.parallel.IDLE_PROCESS_S", 1)
    decoded = source.read(scans, digests, keep=True)
    monkeypatch.delattr(ScanFolder, "read")
    for readings in (decoded, source.read(scans, digests, keep=False)):
        assert np.array_equal([each.pixels for each in readings], [each.pixels for each in plain])


def test_a_corrected_crop_does_not_get_the_old_pixels(scans, cache):
    folder = ScanFolder(scans)
    before = folder.read(scan := folder.scans()[0], FRAMING)
    PixelCache(folder, FRAMING, cache).read([scan], [before.digest], keep=True)
    for key in (before.digest, "512×496"):
        cropped = ScanFolder(scans, Corrections(crops={key: Box(0, 0, 200, 496)}))
        (after,) = PixelCache(cropped, FRAMING, cache).read([scan], [before.digest], keep=False)
        assert not np.array_equal(after.pixels, before.pixels)
