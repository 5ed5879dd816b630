import numpy as np
import pytest
from PIL import Image

from octreview.scans import decode
from octreview.scans.decode import ScanFile, UnreadableScan
from octreview.scans.synthetic import synthetic_scan

PIXELS = synthetic_scan("DME", 1)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.bmp", Image.fromarray(PIXELS)),
        ("rgb.png", Image.fromarray(PIXELS).convert("RGB")),
        ("alpha.png", Image.fromarray(PIXELS).convert("RGBA")),
        ("palette.png", Image.fromarray(PIXELS).convert("P")),
        ("16-bit.png", Image.fromarray(PIXELS.astype(np.uint16) * 257)),
        ("12-bit.tif", Image.fromarray(np.rint(PIXELS * (4095 / 255)).astype(np.uint16))),
        ("float.tif", Image.fromarray(PIXELS.astype(np.float32) / 255)),
    ],
)
def test_every_lossless_encoding_gives_the_same_pixels(tmp_path, name, image):
    image.save(tmp_path / name)
    assert np.array_equal(ScanFile.read(tmp_path / name).decode(), PIXELS)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).save(tmp_path / "turned.png", exif=exif)
    assert np.array_equal(ScanFile.read(tmp_path / "turned.png").decode(), PIXELS)


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png", "cut.tif"])
def test_a_truncated_file_gives_no_partial_pixels(tmp_path, name):
    path = tmp_path / name
    Image.fromarray(PIXELS).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableScan, match="damaged image"):
        ScanFile.read(path).decode()


@pytest.mark.parametrize(("limit", "cause"), [("MAX_PIXELS", "limit of 1,000 pixels"), ("MIN_SIDE", "too small")])
def test_sizes_outside_the_limits_are_refused(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(decode, limit, 1000)
    Image.fromarray(PIXELS).save(tmp_path / "scan.png")
    with pytest.raises(UnreadableScan, match=cause):
        ScanFile.read(tmp_path / "scan.png").decode()
