"""These functions put a series' measurements into a clinic's words."""

from collections.abc import Sequence
from typing import NamedTuple

from octreview.anatomy.etdrs import Grid
from octreview.anatomy.lesions import LesionSize
from octreview.anatomy.slices import Quantity
from octreview.domain.outline import LESION_NAMES, Lesion
from octreview.domain.prediction import UNFAMILIAR
from octreview.reports.colours import LESION_COLOURS
from octreview.reports.eye.amounts import NO_VALUE, amount
from octreview.reports.figures import shortened
from octreview.review.measuring.measurement import Centring, Measurement
from octreview.review.open_folder.session import Session
from octreview.review.state.series.series_numbers import SeriesNumbers
from octreview.review.state.series.shown_series import ShownSeries
from octreview.support.text import capitalised, counted, numbers_in_words

CENTRAL_THICKNESS = "Central thickness"
NONE_FOUND = "none found"
CENTRES = {
    Centring.SCANNER: "Scanner's centre",
    Centring.FOVEA: "Centred on the fovea",
    Centring.SCAN: "No fovea found",
}


class Row(NamedTuple):
    name: str
    value: str = NO_VALUE  # from the segmenter's outlines
    scanner_value: str = ""
    in_doubt: bool = False
    colour: str = ""  # of the lesion on the scan

    @property
    def is_finding(self) -> bool:
        return self.value != NO_VALUE and not self.value.startswith(NONE_FOUND)


class Remark(NamedTuple):
    text: str
    is_warning: bool = False
    offers_protocol: bool = False


def why_no_outline(declined: str) -> str:
    if declined == UNFAMILIAR:
        return "Unfamiliar picture, so no outline and no numbers."
    return f"{capitalised(declined)}: not the macula, so no outline or numbers."


def whose_centre(numbers: SeriesNumbers) -> str:
    if numbers.measurement is None or numbers.grid is None:
        return ""
    return "Your centre" if numbers.is_moved else CENTRES[numbers.measurement.centring]


def rows_of(shown: ShownSeries, with_outlines: bool) -> list[Row]:
    measurement = shown.numbers.measurement
    rows = _thickness_rows(shown)
    if with_outlines:
        sizes = measurement.retina.lesions if measurement else {}
        rows += [_lesion_row(lesion, sizes.get(lesion), len(shown.members) > 1) for lesion in Lesion]
    return rows


def remarks_on(shown: ShownSeries, session: Session) -> list[Remark]:
    """Say what the numbers rest on, or why there are none."""
    measurement = shown.numbers.measurement
    if shown.numbers.failure:
        return [Remark(f"It could not be measured. {shown.numbers.failure}", is_warning=True)]
    if session.outlining is None:
        return _sources(measurement, "") if measurement else []
    if measurement is None:
        return _why_not_yet(shown, session)
    if not any(outcome.outline for outcome in measurement.outcomes):
        declined = next((outcome.declined for outcome in measurement.outcomes if outcome.declined), "")
        return [Remark(why_no_outline(declined) if declined else "It cannot be read.", is_warning=True)]
    return [*_doubts(measurement), *_limits(measurement), *_sources(measurement, session.outlining.card.name)]


def _sources(measurement: Measurement, segmenter: str) -> list[Remark]:
    """Say whose outlines the numbers rest on."""
    remarks = []
    if segmenter:
        remarks.append(Remark(f"Outlined by the model {shortened(segmenter, 17)}."))
    if measurement.corrections_in_words:
        remarks.append(Remark(f"{measurement.corrections_in_words}.", is_warning=True))
    return remarks


def _thickness_rows(shown: ShownSeries) -> list[Row]:
    numbers = shown.numbers
    grid = numbers.grid
    if grid and numbers.thickness_map:
        return _grid_rows(grid, numbers.scanner_grid)
    rows = []
    if numbers.scanner_grid and numbers.scanner_grid.sectors:
        rows = _grid_rows(None, numbers.scanner_grid)
    elif grid and grid.centre_um and numbers.measurement:
        place = "fovea" if numbers.measurement.centring == Centring.FOVEA else "centre"
        scanner_um = numbers.scanner_grid.centre_um if numbers.scanner_grid else None
        rows = [_quantity_row(f"Thickness at the {place}", grid.centre_um, scanner_um, "µm")]
    if numbers.measurement is None:
        return rows or [Row("Thickness")]
    retina = numbers.measurement.retina
    if microns := retina.mean_thickness_um():
        rows.append(_quantity_row("Mean thickness", microns, None, "µm"))
    elif pixels := retina.mean_thickness_px():
        rows.append(_quantity_row("Mean thickness", pixels, None, "pixels"))
    return rows


def _grid_rows(grid: Grid | None, scanner_grid: Grid | None) -> list[Row]:
    own, scanner = grid or Grid((0, 0)), scanner_grid or Grid((0, 0))
    return [
        _quantity_row(CENTRAL_THICKNESS, own.sectors.get("centre"), scanner.sectors.get("centre"), "µm"),
        _quantity_row("Macular volume", own.volume_mm3, scanner.volume_mm3, "mm³", decimals=2),
    ]


def _quantity_row(name: str, own: Quantity | None, scanner: Quantity | None, unit: str, decimals: int = 0) -> Row:
    scanner_value = amount(scanner, unit, decimals) if scanner else ""
    return Row(name, amount(own, unit, decimals), scanner_value, in_doubt=bool(own and own.in_doubt))


def _lesion_row(lesion: Lesion, size: LesionSize | None, in_volume: bool) -> Row:
    name, colour = capitalised(LESION_NAMES[lesion]), LESION_COLOURS[lesion]
    if size is None:
        return Row(name, colour=colour)
    if not size.slices:
        value = f"{NONE_FOUND}?" if size.in_doubt else NONE_FOUND
    elif in_volume:
        value = _lesion_in_volume(size)
    else:
        value = f"present, {_lesion_amount(size)}"
    return Row(name, value, in_doubt=size.in_doubt, colour=colour)


def _lesion_in_volume(size: LesionSize) -> str:
    """The verdict's reason and the strip say which slices they are."""
    slices = counted(len(size.slices), "slice")
    if size.volume_nl is None:
        return f"on {slices}?" if size.in_doubt else f"on {slices}"
    return f"{_lesion_amount(size)}, {slices}"


def _lesion_amount(size: LesionSize) -> str:
    if size.volume_nl is not None and size.volume_nl < 1:
        return f"under {amount(Quantity(1, size.in_doubt), 'nL')}"
    if size.volume_nl is not None:
        return amount(Quantity(size.volume_nl, size.in_doubt), "nL")
    if size.height_um is not None:
        return amount(Quantity(size.height_um, size.in_doubt), "µm high")
    return amount(Quantity(size.pixels, size.in_doubt), "pixels")


def _slices_in_words(numbers: Sequence[int]) -> str:
    return numbers_in_words([number + 1 for number in numbers], "slice")


def _why_not_yet(shown: ShownSeries, session: Session) -> list[Remark]:
    assert session.outlining
    job = session.outlining.job
    if not shown.has_outlines_to_come or shown.outlines.is_recalling:
        return []
    if job.failure:
        return [Remark(f"The segmenter has stopped. {job.failure}", is_warning=True)]
    if job.paused:
        return [Remark("Cancelled. Choose Resume to outline and measure.")]
    if len(shown.members) == 1:
        return [Remark("Outlining…")]
    return [Remark(f"Outlining: {shown.outlines.count} of {len(shown.members)} slices…")]


def _doubts(measurement: Measurement) -> list[Remark]:
    missing = [number for number, outcome in enumerate(measurement.outcomes) if outcome.outline is None]
    in_doubt = measurement.slices_in_doubt
    remarks = []
    if in_doubt and len(measurement.outcomes) == 1:
        remarks.append(Remark("The lines are in doubt; numbers with ? rest on them.", is_warning=True))
    elif in_doubt:
        remarks.append(Remark(f"Lines in doubt (?) on {_slices_in_words(in_doubt)}.", is_warning=True))
    if missing:
        remarks.append(Remark(f"No outline (?) on {_slices_in_words(missing)}.", is_warning=True))
    return remarks


def _limits(measurement: Measurement) -> list[Remark]:
    """Say what the geometry does not give, and how to get it."""
    if measurement.retina.thickness_map and measurement.grid is None:
        return [Remark("No ETDRS grid: this is not a scan of the macula.")]
    outlined = [slice_ for slice_ in measurement.retina.slices if slice_.outline]
    if not all(slice_.spacing for slice_ in outlined):
        return [Remark("No microns: the file gives no pixel size.", offers_protocol=True)]
    protocol = measurement.protocol
    remarks = []
    if len(measurement.outcomes) > 1 and not all(slice_.position for slice_ in outlined):
        if protocol:
            remarks.append(Remark("No map: the stated protocol does not fit these slices."))
        else:
            remarks.append(Remark("No map: the file does not place its slices.", offers_protocol=True))
    if protocol:
        remarks.append(Remark(f"As stated: {protocol.description}.", offers_protocol=True))
    return remarks
