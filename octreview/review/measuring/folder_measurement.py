"""These functions run a segmenter over a folder's scans, and measure them one series at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from octreview.anatomy.signs import Signs, signs_of
from octreview.domain.acquisition import Acquisition
from octreview.domain.outline import Outline, OutlineOutcome
from octreview.domain.patient import GroupKey, Series, group_key
from octreview.domain.scan import Scan
from octreview.inference.outliner import Outliner
from octreview.review.drawing.store import Drawings
from octreview.review.groups import LARGEST_GROUP
from octreview.review.measuring.grid_centres import moved_centre
from octreview.review.measuring.measurement import Centring, Measurement, checked_slices, measure_series
from octreview.review.project.record import Kind
from octreview.scans.acquisition import read_acquisition
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, no_progress


def volumes_of(scans: Iterable[Scan]) -> dict[GroupKey | None, Series]:
    """Return each volume by the `group_key` of its slices. A whole data set in one file is no volume."""
    slices = defaultdict(list)
    for scan in scans:
        if scan.volume:
            slices[group_key(scan)].append(scan)
    return {key: Series(tuple(members)) for key, members in slices.items() if len(members) <= LARGEST_GROUP}


def series_of(scans: Sequence[Scan]) -> Iterator[Series]:
    """Yield the volumes and the lone scans, in the order of their first scans."""
    volumes = volumes_of(scans)
    for scan in scans:
        volume = volumes.get(group_key(scan))
        if volume is None:
            yield Series((scan,))
        elif scan is volume.scans[0]:
            yield volume


def measure_folder(
    folder: ScanFolder,
    scans: Sequence[Scan],
    outliner: Outliner,
    progress: Progress = no_progress,
    drawings: Drawings | None = None,
) -> Iterator[Measurement]:
    """Yield a measurement for each series. The next scans are outlined meanwhile, and only a few are held."""
    in_order = [scan for series in series_of(scans) for scan in series.scans]
    outcomes = iter(outliner.predict_all(folder, in_order, progress))
    for series in series_of(scans):
        of_series = list(islice(outcomes, len(series.scans)))
        yield _measure_as_corrected(folder, series, of_series, read_acquisition(folder, series), drawings)


def _with_readers_grid(measurement: Measurement, drawings: Drawings) -> Measurement:
    """Centre the grid where the reader of the drawings has put it or, if none is named, where it was put last."""
    work = drawings.work_with_centre(measurement.series.scans[0])
    moves = sorted(work.of_kind(Kind.GRID_CENTRE), key=lambda record: record.moment, reverse=True)
    for reader in [drawings.reader] if drawings.reader else [record.reader for record in moves]:
        if moves and (centre := moved_centre(work, reader, measurement)):
            return replace(measurement, grid=measurement.retina.grid_at(centre), centring=Centring.READER)
    return measurement


def measure_for_verdict(
    folder: ScanFolder, series: Series, outcomes: Sequence[OutlineOutcome], drawings: Drawings | None
) -> Measurement:
    """Of the acquisition, only the grid of a series with positions matters."""
    scanner_grid = read_acquisition(folder, series).grid if series.geometry.positions else None
    return _measure_as_corrected(folder, series, outcomes, Acquisition(grid=scanner_grid), drawings)


def _measure_as_corrected(
    folder: ScanFolder,
    series: Series,
    outcomes: Sequence[OutlineOutcome],
    acquisition: Acquisition,
    drawings: Drawings | None,
) -> Measurement:
    protocol = folder.corrections.protocol
    if not drawings:
        return measure_series(series, outcomes, acquisition, protocol)
    measurement = measure_series(series, drawings.added_to(outcomes), acquisition, protocol)
    return _with_readers_grid(measurement, drawings)


def signs_in(measurement: Measurement) -> Signs:
    declined = [outcome.declined or outcome.problem for outcome in measurement.outcomes]
    signs = signs_of(measurement.retina.slices, declined, measurement.grid)
    is_grid_moved = measurement.centring == Centring.READER
    return signs._replace(corrected_by=measurement.corrected_by, is_grid_moved=is_grid_moved)


def checked_outline(
    folder: ScanFolder, series: Series, scan: Scan, outliner: Outliner, drawings: Drawings | None = None
) -> Outline | None:
    """Return one slice's outline as a measurement of its series has it, running only it and its neighbours."""
    number = series.scans.index(scan)
    nearby = slice(max(number - 1, 0), number + 2)
    outcomes = [OutlineOutcome(member) for member in series.scans]
    outcomes[nearby] = outliner.predict(folder, series.scans[nearby])
    if drawings:
        outcomes[nearby] = drawings.added_to(outcomes[nearby])
    return checked_slices(series, outcomes, folder.corrections.protocol)[number].outline
