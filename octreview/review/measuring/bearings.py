"""A B-scan's bearings say which eye it shows, which way it runs, how large it is and where it lies in its picture."""

import math
from dataclasses import dataclass

from octreview.anatomy.etdrs import Orientation
from octreview.domain.geometry import Pattern, Position, Spacing
from octreview.domain.scan import Scan
from octreview.imaging.crop import Box
from octreview.scans.folder import Reading

LEAST_SHARE = math.sin(math.radians(22.5))  # of a direction along an axis, for that axis to be named
SMALL_PANEL = 0.25  # of the picture


@dataclass(frozen=True)
class Bearings:
    """What is not known is empty."""

    eye: str = ""
    left: str = ""  # the side of the retina at the scan's left end, such as "T" or "IN"
    right: str = ""
    spacing: Spacing | None = None


def bearings_of(scan: Scan) -> Bearings:
    """Give what the scan's own file states."""
    return placed_bearings(scan, scan.position, Orientation(scan.eye), scan.spacing)


def placed_bearings(
    scan: Scan, position: Position | None, orientation: Orientation, spacing: Spacing | None
) -> Bearings:
    if position is None or not position.length or scan.pattern == Pattern.CIRCLE:
        return Bearings(scan.eye, spacing=spacing)
    towards_start = _side(position.angle + math.pi, orientation)
    return Bearings(scan.eye, towards_start, _side(position.angle, orientation), spacing)


def b_scan_part(reading: Reading) -> Box:
    """Return the whole picture, less a fundus image beside the B-scan, or else the B-scan's panel on a page.

    Nothing else is cut off, so that a misjudged edge cannot hide retina from the reader.
    """
    assert reading.pixels is not None
    whole, crop, fundus = Box.around(reading.pixels), reading.crop, reading.fundus
    if crop and (reading.part or crop.area < SMALL_PANEL * whole.area):
        return crop
    if fundus is None or fundus.height < whole.height / 2 or (crop and crop.share_within(fundus) > 0.5):
        return whole
    if fundus.left < whole.right - fundus.right:
        return whole._replace(left=fundus.right)
    return whole._replace(right=fundus.left) if fundus.left else whole


def _side(angle: float, orientation: Orientation) -> str:
    """Name the side of the retina that lies in a direction on the fundus, as far as it is known."""
    right, down = math.cos(angle), math.sin(angle)
    sides = []
    if abs(down) > LEAST_SHARE:
        sides.append("down" if down > 0 else "up")
    if abs(right) > LEAST_SHARE:
        sides.append("right" if right > 0 else "left")
    return "".join(orientation.zone_of(f"{side}1")[:1].upper() for side in sides)
