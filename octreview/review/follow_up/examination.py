"""An examination is what follow-up keeps of one measured series. It holds no outline, so that years of visits fit."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from octreview.anatomy.etdrs import Grid, Orientation
from octreview.anatomy.fovea import Fovea
from octreview.anatomy.lesions import LesionSize
from octreview.anatomy.shadows import FundusPicture, shadow_picture
from octreview.anatomy.slices import Quantity, Slice, positions_of
from octreview.anatomy.thickness_map import ThicknessMap
from octreview.domain.acquisition import Acquisition, Localizer
from octreview.domain.geometry import Pattern, Position, Spacing
from octreview.domain.outline import BM, Lesion, OutlineOutcome
from octreview.domain.patient import Series
from octreview.domain.prediction import stated_not_macula
from octreview.domain.protocol import ScanProtocol
from octreview.domain.scan import Scan
from octreview.inference.outliner import Outliner
from octreview.review.drawing.store import Drawings
from octreview.review.entry import Entry
from octreview.review.measuring.bearings import Bearings, placed_bearings
from octreview.review.measuring.grid_centres import moved_centre
from octreview.review.measuring.measurement import Measurement, measure_series
from octreview.review.project.file import Project
from octreview.scans.acquisition import read_acquisition
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress

FLUIDS = (Lesion.IRF, Lesion.SRF)
MOST_TRIED = 3  # of a visit's series, in looking for one of the macula


@dataclass(frozen=True, eq=False)
class Examination:
    series: Series
    acquisition: Acquisition
    slices: tuple[Slice, ...]  # placed, but without their outlines
    retina_rows: tuple[float | None, ...]  # how far down each slice's picture Bruch's membrane usually lies
    orientation: Orientation
    thickness_map: ThicknessMap | None
    grid: Grid | None
    fovea: Fovea | None  # a reader who has moved the grid has thereby said where it is
    lesions: Mapping[Lesion, LesionSize]
    corrections: str  # in words; empty if the numbers rest on the model's outlines alone
    protocol: ScanProtocol | None = None  # the user's, if any size comes from it
    shadows: FundusPicture | None = None  # of the vessels, where there is no localizer
    baseline: "Examination | None" = None  # the visit whose grid it has taken over, in place of its own
    covers_baseline: bool = True  # whether it shows so nearly the same retina that their fluid can be compared

    @classmethod
    def of(cls, measurement: Measurement, acquisition: Acquisition) -> "Examination":
        retina = measurement.retina
        return cls(
            measurement.series,
            replace(acquisition, lines=()),
            tuple(replace(slice_, outline=None) for slice_ in retina.slices),
            tuple(map(_retina_row, retina.slices)),
            retina.orientation,
            retina.thickness_map,
            measurement.grid,
            retina.fovea,
            retina.lesions,
            measurement.corrections_in_words,
            measurement.protocol,
        )

    @property
    def date(self) -> datetime.date | None:
        return self.series.scans[0].date

    @property
    def positions(self) -> list[Position]:
        """Give one for each slice, or none."""
        positions = positions_of(self.slices)
        return positions if len(positions) == len(self.slices) else []

    @property
    def spacing(self) -> Spacing | None:
        return next((slice_.spacing for slice_ in self.slices if slice_.spacing), None)

    def bearings(self, scan: Scan) -> Bearings:
        slice_ = self.slices[self.series.scans.index(scan)]
        return placed_bearings(scan, slice_.position, self.orientation, slice_.spacing)

    @property
    def localizer(self) -> Localizer | None:
        """It is of use only if the slices are placed on it."""
        localizer = self.acquisition.localizer
        return localizer if localizer and localizer.spacing and self.series.geometry.positions else None

    @property
    def vessels(self) -> FundusPicture | None:
        return FundusPicture(self.localizer) if self.localizer else self.shadows

    @property
    def is_macular_map(self) -> bool:
        return bool(self.thickness_map and self.grid)

    @property
    def central_um(self) -> Quantity | None:
        return self.grid.sectors.get("centre") if self.grid else None

    @property
    def fluid_nl(self) -> Quantity | None:
        """This is the fluid in and under the retina, over the whole of a macular scan."""
        sizes = [self.lesions[lesion] for lesion in FLUIDS if lesion in self.lesions]
        volumes = [size.volume_nl for size in sizes if size.volume_nl is not None]
        if not (self.is_macular_map and len(volumes) == len(FLUIDS)):
            return None
        return Quantity(sum(volumes), any(size.in_doubt for size in sizes))


class Examiner:
    """It measures series as a reader's side panel does, and outlines those that the cache lacks. It is thread-safe."""

    def __init__(
        self, folder: ScanFolder, project: Project, outliner: Outliner | None, entries: Sequence[Entry], reader: str
    ) -> None:
        self.folder = folder
        self._outliner = outliner
        self._reader = reader
        self.drawings = Drawings.of_entries(project, entries, reader)
        self._works = {entry.scan: entry.work for entry in entries}

    def examine(self, series: Series, progress: Progress) -> Examination:
        outcomes = [OutlineOutcome(scan) for scan in series.scans]
        if self._outliner:
            outcomes = list(self._outliner.predict_all(self.folder, series.scans, progress))
        acquisition = read_acquisition(self.folder, series)
        protocol = self.folder.corrections.protocol
        measurement = measure_series(series, self.drawings.added_to(outcomes), acquisition, protocol)
        examination = Examination.of(measurement, acquisition)
        if centre := moved_centre(self._works[series.scans[0]], self._reader, measurement):
            grid = measurement.retina.grid_at(centre)
            examination = replace(examination, grid=grid, fovea=Fovea(centre, has_pit=True))
        if examination.is_macular_map and not examination.localizer:
            pictures = (self.folder.read(scan).pixels for scan in series.scans)
            examination = replace(examination, shadows=shadow_picture(measurement.retina.slices, pictures))
            self.folder.check_present()
        return examination


def most_useful_first(series: Iterable[Series], like: Series | None = None) -> list[Series]:
    """Put first those that can give a map of the macula, and of them those that were scanned `like` a given one."""

    def rank(candidate: Series) -> tuple:
        first = candidate.scans[0]
        is_other_pattern = like is not None and first.pattern != like.scans[0].pattern
        is_other_source = like is not None and first.source != like.scans[0].source
        unusable = bool(first.problem or stated_not_macula(first)), not candidate.is_volume
        return unusable, is_other_source, is_other_pattern, first.pattern == Pattern.RADIAL, -len(candidate.scans)

    return sorted(series, key=rank)


def main_examination(
    of_visit: Iterable[Series], examine: Callable[[Series], Examination], like: Series | None = None
) -> Examination:
    """Take the series that stands for a visit. A scan of the optic disc may show itself only once it is outlined."""
    first, *others = most_useful_first(of_visit, like)
    examination = examine(first)
    if examination.is_macular_map:
        return examination
    volumes = (examine(series) for series in others[: MOST_TRIED - 1] if series.is_volume)
    return next((other for other in volumes if other.is_macular_map), examination)


def _retina_row(slice_: Slice) -> float | None:
    if slice_.outline is None or np.isnan(slice_.outline.lines[BM]).all():
        return None
    return float(np.nanmedian(slice_.outline.lines[BM]))
