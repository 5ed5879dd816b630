"""Finding the retina in a B-scan, and bringing it to one position, scale and brightness whatever the scanner."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from octreview.imaging.depth import Pixels

SKETCH_ROWS, SKETCH_COLUMNS = 160, 48  # each cell of the sketch averages away the speckle of many pixels
WHITE, BLACK = 250, 2  # at or past these, a cell may be padding
DARK_SHARE, PEAK_SHARE = 0.1, 0.995
VITREOUS_SHARE = 0.25  # at least, of what lies above the outer retina
BRIGHTEST_VITREOUS, SURFACE_LEVEL, TISSUE_LEVEL = 0.18, 0.17, 0.4  # where the background is 0 and the peak is 1
OUTER_SHARE = 0.7  # of a column's bright tissue lies above the pigment epithelium
THIN_SHARE = 0.35  # thickness is judged where the retina is thinner, so that a swelling still looks swollen
ABOVE, BELOW = 1.9, 0.9  # the frame's reach from the baseline, in thicknesses
SHOWN_BLACK, SHOWN_PEAK = 12, 215  # room for the speckle on either side
STRIPS = 16
MIDDLE = slice(SKETCH_COLUMNS // 5, -(SKETCH_COLUMNS // 5))  # the frame grows to hold a lesion here; icons lie outside

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
ACROSS = np.linspace(-1, 1, 2 * SKETCH_COLUMNS + 1)[1::2]
CURVES = np.vander(ACROSS, 3)


@dataclass(frozen=True)
class Retina:
    """Heights are shares of the picture's."""

    baseline: NDArray  # a parabola along the outer retina, over -1 to 1 from left to right
    above: float
    below: float
    background: float  # brighter than `peak` where the scan is shown black on white
    peak: float
    padding: Mask  # over the sketch

    def framed(self, pixels: Pixels, height: int, width: int) -> Pixels:
        gain = (SHOWN_PEAK - SHOWN_BLACK) / (self.peak - self.background)
        levels = (SHOWN_BLACK + (np.arange(256) - self.background) * gain).clip(0, 255).round().astype(int)
        # The warp does not antialias, so it starts from the frame's own scale.
        rows = max(1, round(height / (self.above + self.below)))
        image = Image.fromarray(pixels).resize((width, rows), Image.Resampling.BILINEAR).point(levels.tolist())
        if self.padding.any():
            image.paste(SHOWN_BLACK, mask=Image.fromarray(self.padding).resize(image.size, Image.Resampling.NEAREST))
        edges = np.linspace(0, width, STRIPS + 1).round().astype(int)
        tops = (np.polyval(self.baseline, 2 * edges / width - 1) - self.above) * rows
        mesh = [
            ((left, 0, right, height), (left, one, left, one + height, right, two + height, right, two))
            for left, right, one, two in zip(edges.tolist(), edges[1:].tolist(), tops, tops[1:], strict=False)
        ]
        warp = Image.Transform.MESH
        return np.asarray(
            image.transform((width, height), warp, mesh, Image.Resampling.BILINEAR, fillcolor=SHOWN_BLACK)
        )

    def unframed(self, values: Floats) -> Floats:
        """A map over the frame as a map over the picture, which is 0 beyond the frame."""
        height, width = values.shape
        tops = np.polyval(self.baseline, np.linspace(-1, 1, width)) - self.above
        rows = np.floor((np.linspace(0, 1, height)[:, None] - tops) / (self.above + self.below) * height).astype(int)
        return np.take_along_axis(values, rows.clip(0, height - 1), 0) * ((rows >= 0) & (rows < height))


def find_retina(pixels: Pixels) -> Retina:
    """Any picture gets an answer. Whether it shows a retina at all is for a model's gate to say."""
    size = (SKETCH_COLUMNS, SKETCH_ROWS)
    sketch = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BOX, reducing_gap=2))
    white, black = _padding(sketch >= WHITE), _padding(sketch <= BLACK)
    known = ~(white | black) if not (white | black).all() else np.ones_like(white)
    inverted = _is_inverted(sketch, known)
    glare = black if inverted else white
    dark, peak = _ranked(sketch[known], *(1 - DARK_SHARE, 1 - PEAK_SHARE) if inverted else (DARK_SHARE, PEAK_SHARE))
    span = peak - dark or 1
    tissue = np.where(glare, 0, (sketch - np.float32(dark)) / span).clip(0, 1)
    tissue[:2] = tissue[-2:] = 0  # the tip of a white wedge, or a frame
    tissue = (tissue + np.vstack([tissue[:1], tissue[:-1]]) + np.vstack([tissue[1:], tissue[-1:]])) / 3

    mass = ((tissue - TISSUE_LEVEL * np.maximum(tissue.max(0), 0.6)).clip(0) ** 2).cumsum(0)
    (usual,) = _ranked(mass[-1], 0.5)
    baseline = _parabola((mass < OUTER_SHARE * mass[-1]).sum(0) + 0.5, np.minimum(mass[-1], usual) + 1e-6)
    inner = np.arange(SKETCH_ROWS)[:, None] < CURVES @ baseline
    (vitreous,) = _ranked(tissue[known & inner], VITREOUS_SHARE) if (known & inner).any() else (0,)
    vitreous *= vitreous < BRIGHTEST_VITREOUS  # or that was retina, under a vitreous as black as padding

    line, filled = CURVES @ baseline, mass[-1] >= 0.2 * usual
    rise, drop = line - _surface(tissue - vitreous, inner), (mass < 0.97 * mass[-1]).sum(0) - line
    thickness = max(*_ranked(rise[filled], THIN_SHARE), SKETCH_ROWS / 32)
    above, below = (
        float(np.clip(1.15 * _ranked(extent[MIDDLE], 0.9)[0], reach * thickness, 2 * reach * thickness)) / SKETCH_ROWS
        for extent, reach in ((rise * filled, ABOVE), (drop * filled, BELOW))
    )
    return Retina(baseline / SKETCH_ROWS, above, below, dark + vitreous * span, dark + span, glare)


def _ranked(values: NDArray, *shares: float) -> list[float]:
    """Quantiles, at a tenth of NumPy's cost for so few values."""
    return np.sort(values.astype(float), axis=None)[[int(share * values.size) for share in shares]].tolist()


def _padding(flat: Mask) -> Mask:
    """What lies at the top or bottom edge, or is thicker than any bright layer."""
    padding = np.logical_and.accumulate(flat) | np.logical_and.accumulate(flat[::-1])[::-1]
    thick = flat[:-3] & flat[1:-2] & flat[2:-1] & flat[3:]
    for row in range(4):
        padding[row : row + len(thick)] |= thick
    return _grown(padding | (flat & _grown(_grown(_grown(padding))))) if padding.any() else padding


def _grown(mask: Mask) -> Mask:
    """With the cells that a slanting edge cuts through."""
    wider = mask.copy()
    wider[:, 1:] |= mask[:, :-1]
    wider[:, :-1] |= mask[:, 1:]
    taller = wider.copy()
    taller[1:] |= wider[:-1]
    taller[:-1] |= wider[1:]
    return taller


def _is_inverted(sketch: Pixels, known: Mask) -> bool:
    """Most of a scan, and both ends of each column, lie nearer to its background than to its peak."""
    columns = np.flatnonzero(known.any(0))
    ends = known.argmax(0), len(known) - 1 - known[::-1].argmax(0)
    (top,), (bottom,) = (_ranked(sketch[rows[columns], columns], 0.5) for rows in ends)
    low, middle, high = _ranked(sketch[known], 0.02, 0.5, 0.98)
    return (top + bottom + middle) / 3 > (low + high) / 2


def _parabola(heights: NDArray, weights: NDArray) -> NDArray:
    """Through most columns: those that a lesion or an icon pulls away count less each round."""
    fit, trust = np.zeros(3), weights
    for _ in range(4):
        weighted = CURVES.T * trust
        fit = np.linalg.solve(weighted @ CURVES + 1e-9 * trust.sum() * np.eye(3), weighted @ heights)
        trust = weights / np.maximum(np.abs(heights - CURVES @ fit), 1.5)
    return fit


def _surface(tissue: Floats, inner: Mask) -> NDArray:
    """In each column, the row that best parts darkness above from tissue below, so that a floater is passed over."""
    level = SURFACE_LEVEL * np.maximum(tissue.max(0), 0.6)
    darkness = (1 - tissue / level).clip(-1, 1)
    return np.where(inner, darkness.cumsum(0), -np.inf).argmax(0) + 1
