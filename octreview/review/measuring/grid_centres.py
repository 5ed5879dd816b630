"""A reader may move the centre of a series' ETDRS grid, and the project keeps it as part of their work."""

import hashlib

from pydantic import BaseModel, ConfigDict, ValidationError

from octreview.anatomy.slices import positions_of
from octreview.domain.geometry import Point
from octreview.review.measuring.measurement import Measurement
from octreview.review.project.record import Kind, Scope, Topic, Work


class _StoredCentre(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    centre_mm: Point
    summary: str = ""  # for the history


def centre_topic(measurement: Measurement) -> Topic:
    """A centre is in the millimetres of the slices' positions, so it lapses if another protocol moves those."""
    ends = [end for position in positions_of(measurement.retina.slices) for end in position]
    described = " ".join(f"{x:.3f},{y:.3f}" for x, y in ends)
    return Topic(Kind.GRID_CENTRE, hashlib.sha256(described.encode()).hexdigest()[:12], Scope.SERIES)


def centre_value(centre: Point) -> str:
    x, y = centre
    stored = _StoredCentre(centre_mm=(round(x, 3), round(y, 3)), summary=f"at {x:.2f}, {y:.2f} mm")
    return stored.model_dump_json()


def moved_centre(work: Work, reader: str, measurement: Measurement) -> Point | None:
    """Return where the reader has put the centre, given the work on any scan of the series."""
    if measurement.grid is None or measurement.retina.thickness_map is None:
        return None
    try:
        return _StoredCentre.model_validate_json(work.value(reader, centre_topic(measurement))).centre_mm
    except ValidationError:  # there is none, or a merged file had something else in its place
        return None
