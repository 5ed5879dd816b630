"""The one decoder and the one resize, shared by the viewer, training and prediction."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from octreview.errors import cause_of

Pixels = NDArray[np.uint8]

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"})
FORMATS = ("JPEG", "PNG", "BMP", "TIFF")
MAX_FILE_BYTES = 2**30
MAX_PIXELS = 64_000_000
MAX_FRAMES = 4096
MIN_SIDE = 32
# Part of every cache key: raise it when the same file would give a model other pixels.
PREPROCESSING_VERSION = 1


class UnreadableScan(Exception):
    """The message is the cause, fit to follow "unreadable: "."""


@dataclass(frozen=True, slots=True)
class ScanFile:
    """A file's bytes with their digest, so that a result can only be filed under the content that gave it."""

    content: bytes
    digest: str

    @classmethod
    def read(cls, path: Path) -> "ScanFile":
        try:
            size = path.stat().st_size
            if not path.is_file():
                raise UnreadableScan("this folder cannot be listed" if path.is_dir() else "not a regular file")
            if size > MAX_FILE_BYTES:
                raise UnreadableScan(f"larger than the limit of {MAX_FILE_BYTES // 2**20:,} MiB")
            content = path.read_bytes()
        except OSError as error:
            raise UnreadableScan(cause_of(error)) from error
        if not content:
            raise UnreadableScan("the file is empty")
        return cls(content, hashlib.sha256(content).hexdigest())

    def decode(self, frame: int = 0) -> Pixels:
        """Upright 8-bit grey pixels."""
        if frame >= MAX_FRAMES:
            raise UnreadableScan(f"pages past the limit of {MAX_FRAMES:,} are not read")
        try:
            with Image.open(io.BytesIO(self.content), formats=FORMATS) as image:
                image.seek(frame)
                _check_size(*image.size)
                ImageOps.exif_transpose(image, in_place=True)
                return _grey(image)
        except UnreadableScan:
            raise
        except UnidentifiedImageError as error:
            raise UnreadableScan("not a JPEG, PNG, BMP or TIFF image") from error
        except Image.DecompressionBombError as error:
            raise UnreadableScan(f"more than the limit of {MAX_PIXELS:,} pixels") from error
        except Exception as error:  # Pillow's plugins raise many types on damaged files.
            raise UnreadableScan(f"damaged image: {cause_of(error)}") from error


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableScan(f"more than the limit of {MAX_PIXELS:,} pixels")
    if min(width, height) < MIN_SIDE:
        raise UnreadableScan(f"too small for a B-scan ({width} x {height} pixels)")


def _grey(image: Image.Image) -> Pixels:
    if not image.mode.startswith(("I", "F")):
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    # Pillow would clip deep pixels at 255. Files do not say how many of their bits they use, so the values must.
    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
    values = values - min(float(values.min()), 0)
    brightest = float(values.max())
    white = 2 ** max(8, int(np.ceil(brightest)).bit_length()) - 1 if brightest > 1 else 1
    return np.rint(values * (255 / white)).astype(np.uint8)


def count_pages(path: Path) -> int:
    """Pages of a TIFF file, at least 1."""
    if not path.is_file():
        return 1
    frames = 0
    try:
        with Image.open(path, formats=FORMATS) as image:
            while frames <= MAX_FRAMES:
                image.seek(frames)
                frames += 1
    except EOFError:
        pass
    except Exception:  # The damaged page is listed too, so that it shows as unreadable.
        frames += 1
    return max(frames, 1)


def resized(pixels: Pixels, side: int) -> Pixels:
    """The square that a model sees: the whole scan, antialiased, whatever its aspect."""
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BILINEAR))
