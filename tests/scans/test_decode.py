import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from octreview.imaging.depth import Extent, to_bytes
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.scans.decoding.decode import read_frame, scans_in
from octreview.scans.limits import UnreadableScan

PIXELS = synthetic_scan("DME", 1)


def pillow(mode):
    return lambda path, pixels: Image.fromarray(pixels).convert(mode).save(path)


def deep(pixels, factor, channels=()):
    return np.rint(np.multiply.outer(pixels, np.full(channels, factor))).astype(np.uint16)


ENCODINGS = {
    "grey.BMP": pillow("L"),
    "rgb.png": pillow("RGB"),
    "alpha.Png": pillow("RGBA"),
    "grey-alpha.png": pillow("LA"),
    "palette.png": pillow("P"),
    "palette.tif": pillow("P"),
    "packed-palette.tif": lambda path, pixels: Image.fromarray(pixels).convert("P").save(path, compression="tiff_lzw"),
    "ycbcr.tif": pillow("YCbCr"),
    "cmyk.tif": pillow("CMYK"),
    "alpha.TIFF": pillow("RGBA"),
    "16-bit.png": lambda path, pixels: Image.fromarray(deep(pixels, 257)).save(path),
    "shifted.png": lambda path, pixels: Image.fromarray(deep(pixels, 256)).save(path),
    "12-bit.png": lambda path, pixels: Image.fromarray(deep(pixels, 16)).save(path),
    "12-bit-rgb.png": lambda path, pixels: path.write_bytes(imagecodecs.png_encode(deep(pixels, 16, 3))),
    "12-bit.tif": lambda path, pixels: tifffile.imwrite(path, deep(pixels, 4095 / 255), compression="lzw"),
    "big-endian.tif": lambda path, pixels: tifffile.imwrite(path, deep(pixels, 257), byteorder=">"),
    "planar.tif": lambda path, pixels: tifffile.imwrite(path, deep(np.stack([pixels] * 3), 257), photometric="rgb"),
    "white-is-zero.tif": lambda path, pixels: tifffile.imwrite(path, 255 - pixels, photometric="miniswhite"),
    "float.tif": lambda path, pixels: tifffile.imwrite(path, pixels.astype(np.float32) / 255),
    "double.tif": lambda path, pixels: tifffile.imwrite(path, pixels / 255),
    "whole-floats.tif": lambda path, pixels: tifffile.imwrite(path, pixels.astype(np.float32)),
    "signed.npy": lambda path, pixels: np.save(path, (pixels.astype(int) * 257 - 2**15).astype(np.int16)),
    "named-wrongly.jpg": lambda path, pixels: Image.fromarray(pixels).save(path, "PNG"),
}


@pytest.mark.parametrize("pixels", [PIXELS, PIXELS // 2], ids=["bright", "dim"])
@pytest.mark.parametrize("name", ENCODINGS)
def test_every_lossless_encoding_gives_the_same_pixels(tmp_path, name, pixels):
    ENCODINGS[name](tmp_path / name, pixels)
    assert np.array_equal(read_frame(tmp_path / name).pixels, pixels)


def test_the_encodings_get_the_same_prediction(tmp_path, octreview, read_csv):
    (folder := tmp_path / "scans").mkdir()
    for name, write in ENCODINGS.items():
        write(folder / name, PIXELS)
    octreview("predict", folder, "--out", tmp_path / "p.csv")
    rows = read_csv(tmp_path / "p.csv")
    assert (
        len(rows) == len(ENCODINGS) and len({(row["status"], row["prediction"], row["experts"]) for row in rows}) == 1
    )
    assert np.ptp([float(row["p_DME"]) for row in rows]) < 1e-4


def test_colour_becomes_the_same_grey_in_any_format(tmp_path):
    image = Image.fromarray(np.stack([PIXELS, PIXELS // 2, PIXELS[::-1]], 2))
    for name in ("a.png", "a.tif"):
        image.save(tmp_path / name)
    assert np.array_equal(read_frame(tmp_path / "a.png").pixels, read_frame(tmp_path / "a.tif").pixels)


def test_the_native_depth_is_kept_for_the_viewer(tmp_path):
    values = deep(PIXELS, 16) + 3
    tifffile.imwrite(tmp_path / "a.tif", values)
    frame = read_frame(tmp_path / "a.tif")
    assert np.array_equal(frame.native, values) and frame.levels == (0, 4095)


@given(st.lists(st.integers(-(2**31), 2**31) | st.floats(-1e15, 1e15), min_size=2))
@example([-0.5, -0.5])
def test_scaling_never_clips_and_keeps_the_order(numbers):
    values = np.sort(np.array(numbers, float))
    black, white = Extent.of(values).levels()
    assert black <= values[0] and values[-1] <= white
    assert (np.diff(to_bytes(values, Extent.of(values)).astype(int)) >= 0).all()


@pytest.mark.parametrize("name", ["turned.png", "turned.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(tmp_path, name, orientation):
    image = Image.fromarray(PIXELS)
    image.getexif()[0x0112] = orientation
    image.save(tmp_path / name, exif=image.getexif())
    assert np.array_equal(read_frame(tmp_path / name).pixels, ImageOps.exif_transpose(image))


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png", "cut.tif", "cut.bmp"])
def test_a_truncated_file_gives_no_partial_pixels(tmp_path, name):
    path = tmp_path / name
    Image.fromarray(PIXELS).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableScan, match="truncated"):
        read_frame(path)


def test_a_jpeg_whose_copy_ended_in_zeros_is_truncated(tmp_path):
    Image.fromarray(PIXELS).save(path := tmp_path / "a.jpg")
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(2 * len(content), b"\0"))
    with pytest.raises(UnreadableScan, match="truncated"):
        read_frame(path)


def test_a_tiff_that_lost_its_later_pages_is_truncated(tmp_path, slices):
    tifffile.imwrite(path := tmp_path / "a.tif", slices, photometric="minisblack")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableScan, match="truncated"):
        scans_in(path)


@pytest.mark.parametrize(
    ("side", "cause"), [(9_000, "limit of 64,000,000"), (60_000, "limit of 64,000,000"), (9, "too small")]
)
def test_a_size_outside_the_limits_is_refused_from_the_header_alone(tmp_path, side, cause):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk + b"\0\0\0\0IDAT")
    with pytest.raises(UnreadableScan, match=cause):
        read_frame(tmp_path / "a.png")


@pytest.mark.parametrize("stray", [65535, -1])
def test_a_stray_pixel_does_not_change_the_rest(tmp_path, stray):
    values = PIXELS.astype(np.int32) * 16
    values[0, 0] = stray
    np.save(tmp_path / "a.npy", values)
    assert np.array_equal(read_frame(tmp_path / "a.npy").pixels[1:], PIXELS[1:])


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [(3, {"photometric": "rgb"}, "colours or slices"), (5, {"imagej": True, "truncate": True}, "one header")],
)
def test_slices_hidden_in_one_tiff_page_are_not_taken_for_one_scan(tmp_path, slices, count, options, cause):
    tifffile.imwrite(tmp_path / "a.tif", slices[:count], **options)
    with pytest.raises(UnreadableScan, match=cause):
        read_frame(tmp_path / "a.tif")
