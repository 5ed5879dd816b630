"""A fingerprint of a B-scan's speckle, by which a copy is known after it was saved again, resized or brightened.

Neighbouring slices share their anatomy, but only copies share their speckle. Model cards store parts of fingerprints,
so a change to how they are made would make saved models forget their training scans.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.imaging.depth import Pixels

SIDE = 64
LARGEST_STEP = 5  # grey levels: the cap keeps strong edges, such as lettering, from outweighing the speckle
PAPER = 200  # brighter cells are left out, since they may be a printed page that every patient's export shares
LEAST_TEXTURE = 0.05  # the share of steps that are not zero; blank pictures would all pass for copies of each other
SKETCH_BYTES, SECRET_BYTES = 64, 128
STRONG_BITS = 80
# The left and right halves must each match, because the slices of a volume may be exported beside one fundus image.
HALVES = 2
# Unrelated scans differ in about half of a half's 256 bits, and most copies in under a fifth.
MOST_DIFFERING_BITS = 76
MOST_DIFFERING_OF_FIRST_64 = 24


class Fingerprint(bytes):
    """It holds the signs of random projections of the speckle. It is empty for a blank or unreadable picture."""

    __slots__ = ()

    @property
    def sketch(self) -> bytes:
        """These bits find copies. They are too few to draw the picture from, so they may be published."""
        return self[:SKETCH_BYTES]

    @property
    def secret(self) -> bytes:
        """These bits cannot be worked out from the sketch, so only the holder of a copy knows them."""
        return self[SKETCH_BYTES : SKETCH_BYTES + SECRET_BYTES]

    @property
    def strong_mask(self) -> bytes:
        """This marks the bits of `secret` whose projections lie so far from zero that copies keep all of them."""
        return self[SKETCH_BYTES + SECRET_BYTES :]


def fingerprint_of(pixels: Pixels) -> Fingerprint:
    """Take the whole decoded picture, so that no crop and no model's framing changes the result."""
    small = Image.fromarray(pixels).resize((SIDE + 1, SIDE + 1), Image.Resampling.BILINEAR, reducing_gap=2)
    cells = np.asarray(small, np.int16)
    # The difference along both axes cancels flat layers, and the straight edges of an export's frame.
    steps = np.diff(np.diff(cells, axis=0), axis=1).clip(-LARGEST_STEP, LARGEST_STEP)
    steps[cells[1:, 1:] > PAPER] = 0
    if np.count_nonzero(steps) < LEAST_TEXTURE * steps.size:
        return Fingerprint()
    # Random signs and a Fourier transform give orthogonal random projections, at a fraction of a matrix's cost.
    spectra = np.fft.rfft(steps.T.reshape(HALVES, -1) * _random_signs())[:, 1:]
    public = spectra.real[:, : 8 * SKETCH_BYTES // HALVES].ravel()
    secret = spectra.imag[:, : 8 * SECRET_BYTES // HALVES].ravel()
    strong = np.zeros(len(secret), bool)
    strong[np.argpartition(np.abs(secret), -STRONG_BITS)[-STRONG_BITS:]] = True
    return Fingerprint(np.packbits(np.concatenate([public > 0, secret > 0, strong])).tobytes())


@cache
def _random_signs() -> NDArray[np.float64]:
    """NumPy keeps the stream of this older generator the same in every release."""
    return np.random.RandomState(0).choice([-1.0, 1.0], (HALVES, SIDE * SIDE // HALVES))


class SketchIndex:
    """It holds many scans' sketches, and finds those that a given scan is a copy of."""

    def __init__(self, sketches: Iterable[bytes]) -> None:
        self._words = np.frombuffer(b"".join(sketches), np.uint64).reshape(-1, SKETCH_BYTES // 8)
        self._first_words = self._words[:, 0].copy()

    def find(self, sketch: bytes, start: int = 0) -> NDArray[np.intp]:
        """Return the positions of the matching sketches, from `start` on."""
        words = np.frombuffer(sketch, np.uint64)
        # The first word alone rules out 97 in 100.
        first_distances = np.bitwise_count(self._first_words[start:] ^ words[0])
        candidates = start + np.flatnonzero(first_distances <= MOST_DIFFERING_OF_FIRST_64)
        by_word = np.bitwise_count(self._words[candidates] ^ words)
        by_half = by_word.reshape(-1, HALVES, len(words) // HALVES).sum(2)
        return candidates[(by_half <= MOST_DIFFERING_BITS).all(1)]
