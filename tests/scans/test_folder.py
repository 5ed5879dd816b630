import os

import numpy as np
import pytest
from PIL import Image

from octreview.scans.decoding.digests import digests_of
from octreview.scans.folder import ScanFolder


def paths(folder):
    return [scan.path for scan in ScanFolder(folder).walk()]


def test_scans_come_in_natural_order_without_junk(tmp_path):
    for name in ("b/10.PNG", "b/9.jpg", "b/._9.jpg", "__MACOSX/1.jpg", "Thumbs.db", "notes.txt", "Ärzte/1.bmp"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert paths(tmp_path) == ["Ärzte/1.bmp", "b/9.jpg", "b/10.PNG"]


@pytest.mark.skipif(os.name == "nt", reason="links need special rights")
def test_links_are_followed_once_and_broken_ones_are_marked(scans, cache):
    (scans / "CNV" / "loop").symlink_to(scans)
    (scans / "self.png").symlink_to(scans / "self.png")
    os.mkfifo(scans / "pipe.tif")
    folder = ScanFolder(scans)
    readings = folder.check(folder.scans(), cache)
    assert len(readings) == 10
    assert [reading.scan.path for reading in readings if reading.problem] == ["pipe.tif", "self.png"]


def test_each_page_of_a_tiff_is_a_scan(tmp_path):
    first, *rest = (Image.fromarray(np.full((40, 40), level, np.uint8)) for level in (10, 20, 30))
    first.save(tmp_path / "volume.tiff", save_all=True, append_images=rest)
    folder = ScanFolder(tmp_path / "volume.tiff")
    assert [(scan.frame, folder.read(scan).pixels[0, 0]) for scan in folder.scans()] == [(0, 10), (1, 20), (2, 30)]


def test_a_digest_follows_the_content_even_if_the_time_is_put_back(tmp_path, cache):
    path = tmp_path / "scan.png"
    path.write_bytes(b"one")
    before, status = digests_of([path], cache), path.stat()
    assert digests_of([path], cache) == before
    (tmp_path / "new").write_bytes(b"two")
    (tmp_path / "new").replace(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert digests_of([path], cache) != before
