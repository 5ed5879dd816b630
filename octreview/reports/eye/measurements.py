"""This writes the table of measurements, which has a row for each series, and the outlines that they rest on."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from octreview.anatomy.etdrs import Grid
from octreview.anatomy.slices import Quantity
from octreview.domain.acquisition import ZONES
from octreview.domain.outline import Lesion
from octreview.domain.patient import Series
from octreview.domain.scan import STACK, Scan, status_of
from octreview.errors import UserError
from octreview.inference.outliner import Outliner
from octreview.review.drawing.store import Drawings
from octreview.review.measuring.folder_measurement import measure_folder
from octreview.review.measuring.measurement import Measurement
from octreview.scans.folder import ScanFolder
from octreview.scans.outline_files import check_outline_folder, outline_paths, write_outline
from octreview.scans.outputs import check_output
from octreview.support.parallel import Progress
from octreview.support.tables import write_table

LESIONS = [lesion.name.lower() for lesion in Lesion]
GRID_COLUMNS = (*(f"{zone}_um" for zone in ZONES), "volume_mm3")
SERIES_COLUMNS = ("volume", "patient", "eye", "date", "slices")
COLUMNS = (
    *SERIES_COLUMNS,
    "status",
    *(f"{zone}_um" for zone in ZONES),
    *(f"{lesion}_{unit}" for unit in ("slices", "nl") for lesion in LESIONS),
    *("in_doubt", "slices_in_doubt", "slices_outlined"),
    *("volume_mm3", "centre_um", "centred_on", "centre_x_mm", "centre_y_mm", "mean_um", "mean_px"),
    *(f"{lesion}_{unit}" for unit in ("mm2", "height_um", "width_mm", "px") for lesion in LESIONS),
    *(f"{source}_{column}" for source in ("scanner", "scanner_lines") for column in GRID_COLUMNS),
    *("protocol", "first_path", "first_frame"),
    *("segmenter", "corrected_by", "slices_corrected"),
)
DECIMALS = {"um": 1, "px": 1, "mm": 3, "mm2": 3, "mm3": 3, "nl": 2}  # by a column's unit
WRITING_THREADS = 4  # they mostly wait for the disk
MOST_WAITING_OUTLINES = 128
Quantities = dict[str, Quantity | None]


def write_measurements(
    path: Path,
    folder: ScanFolder,
    scans: Sequence[Scan],
    outliner: Outliner,
    progress: Progress,
    outlines_folder: Path | None = None,
    drawings: Drawings | None = None,
) -> Counter[str]:
    """Measure the scans and write each row as it comes. Return how many series have each status."""
    check_output(path, folder)
    measurements = measure_folder(folder, scans, outliner, progress, drawings)
    if outlines_folder:
        check_outline_folder(outlines_folder, scans, table=path)
        measurements = _writing_outlines(measurements, outlines_folder)
    statuses = Counter[str]()

    def rows() -> Iterator[list[object]]:
        for measurement in measurements:
            cells = measurement_cells(measurement) | {"segmenter": outliner.model.card.name}
            statuses[_status(measurement).partition(":")[0]] += 1
            yield [cells.get(column, "") for column in COLUMNS]

    write_table(path, COLUMNS, rows())
    return statuses


def series_cells(series: Series) -> list[object]:
    """Return the cells under `SERIES_COLUMNS`."""
    first = series.scans[0]
    return [_name(series), first.patient, first.eye.value, first.iso_date, len(series.scans)]


def _writing_outlines(measurements: Iterable[Measurement], folder: Path) -> Iterator[Measurement]:
    """Pass the measurements on while threads write their outlines. It ends once all are on disk."""
    waiting: deque[Future] = deque()
    first = None
    with ThreadPoolExecutor(WRITING_THREADS) as pool:
        for measurement in measurements:
            first = first or next((outcome.scan for outcome in measurement.outcomes if outcome.outline), None)
            waiting.extend(pool.submit(write_outline, folder, outcome) for outcome in measurement.outcomes)
            while waiting and (waiting[0].done() or len(waiting) > MOST_WAITING_OUTLINES):
                waiting.popleft().result()
            yield measurement
        for writing in waiting:
            writing.result()
    if first and not all(path.exists() for path in outline_paths(folder, first)):  # later ones make the folder anew
        raise UserError(f"Cannot write to {folder}: it was moved or deleted meanwhile.")


def _status(measurement: Measurement) -> str:
    """A series is ok if any slice has an outline. Otherwise it has the commonest reason why they have none."""
    if any(outcome.outline for outcome in measurement.outcomes):
        return "ok"
    reasons = Counter(outcome.declined or status_of(outcome.problem) for outcome in measurement.outcomes)
    return reasons.most_common(1)[0][0]


def measurement_cells(measurement: Measurement) -> dict[str, object]:
    """Return a series' row by column. What is unknown is left out."""
    first = measurement.series.scans[0]
    cells: dict[str, object] = {
        **dict(zip(SERIES_COLUMNS, series_cells(measurement.series), strict=True)),
        "status": _status(measurement),
        "slices_in_doubt": " ".join(str(number + 1) for number in measurement.slices_in_doubt),
        "slices_outlined": sum(outcome.outline is not None for outcome in measurement.outcomes),
        "protocol": measurement.protocol.description if measurement.protocol else "",
        "first_path": first.path,
        "first_frame": first.frame,
        "corrected_by": "; ".join(measurement.corrected_by),
        "slices_corrected": " ".join(str(number + 1) for number in measurement.corrected_slices),
    }
    if cells["status"] != "ok":
        return cells
    quantities = _thicknesses(measurement) | _lesion_sizes(measurement) | _scanner_thicknesses(measurement)
    known = {column: quantity for column, quantity in quantities.items() if quantity}
    for column, quantity in known.items():
        cells[column] = round(quantity.value, DECIMALS.get(column.rpartition("_")[2], 0))
    cells["in_doubt"] = " ".join(column for column in COLUMNS if column in known and known[column].in_doubt)
    cells["centred_on"] = measurement.centring.value
    return cells


def _name(series: Series) -> str:
    """A lone scan goes by its path, and by its frame too if its file holds more."""
    first = series.scans[0]
    if first.volume and (len(series.scans) > 1 or first.source != STACK):
        return first.volume
    return f"{first.path} {first.frame}" if first.frame or first.volume else first.path


def _thicknesses(measurement: Measurement) -> Quantities:
    retina, grid = measurement.retina, measurement.grid
    quantities = {"mean_um": retina.mean_thickness_um(), "mean_px": retina.mean_thickness_px()}
    if grid:
        quantities |= _of_grid(grid)
        quantities["centre_um"] = grid.centre_um
        quantities["centre_x_mm"], quantities["centre_y_mm"] = map(Quantity, grid.centre)
    return quantities


def _of_grid(grid: Grid, prefix: str = "") -> Quantities:
    quantities: Quantities = {f"{prefix}{zone}_um": mean for zone, mean in grid.zones.items()}
    quantities[f"{prefix}volume_mm3"] = grid.volume_mm3
    return quantities


def _lesion_sizes(measurement: Measurement) -> Quantities:
    quantities: Quantities = {}
    for lesion, size in measurement.retina.lesions.items():
        values = {
            "slices": len(size.slices),
            "nl": size.volume_nl,
            "mm2": size.area_mm2,
            "height_um": size.height_um,
            "width_mm": size.width_mm,
            "px": size.pixels,
        }
        for unit, value in values.items():
            if value is not None:
                quantities[f"{lesion.name.lower()}_{unit}"] = Quantity(value, size.in_doubt)
    return quantities


def _scanner_thicknesses(measurement: Measurement) -> Quantities:
    quantities: Quantities = {}
    if stored := measurement.scanner_values:
        quantities |= {f"scanner_{zone}_um": Quantity(microns) for zone, microns in stored.thickness_um.items()}
        if stored.volume_mm3 is not None:
            quantities["scanner_volume_mm3"] = Quantity(stored.volume_mm3)
    if measurement.scanner_retina and measurement.grid:
        quantities |= _of_grid(measurement.scanner_retina.grid_at(measurement.grid.centre), "scanner_lines_")
    return quantities
