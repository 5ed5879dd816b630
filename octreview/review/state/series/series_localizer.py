"""What the scanner recorded beside the series on screen, and its view from the front, are read in the background."""

from collections import OrderedDict
from collections.abc import Sequence
from functools import partial

from octreview.domain.acquisition import Acquisition
from octreview.domain.geometry import Position
from octreview.domain.patient import Series
from octreview.review.measuring.en_face import EnFace, en_face
from octreview.review.measuring.front_view import FrontView, en_face_view, localizer_view, suits_en_face
from octreview.review.open_folder.session import Session
from octreview.review.state.plumbing import Event, LatestWork, Runners
from octreview.scans.acquisition import read_acquisition

KEPT_EN_FACE_VIEWS = 16


class SeriesLocalizer:
    """A blinded reader gets the en-face view alone, since a localizer can carry a name."""

    def __init__(self, session: Session, runners: Runners) -> None:
        self.changed = Event()
        self.acquisition_read = Event()  # in place of `changed`
        self.acquisition: Acquisition | None = None  # until it has been read
        self.view: FrontView | None = None
        self.unplaced: FrontView | None = None  # a localizer on which the slices of `view` cannot be placed
        self.problem = ""  # why the en-face view has only its lines
        self._session = session
        self._series: Series | None = None
        self._positions: tuple[Position, ...] = ()
        self._reading = LatestWork(runners.outlines)
        self._projecting = LatestWork(runners.pictures)
        self._en_faces: OrderedDict[Series, EnFace] = OrderedDict()

    @property
    def settled(self) -> bool:
        return self._reading.idle and self._projecting.idle

    @property
    def is_projecting(self) -> bool:
        """Tell whether the view is an en-face view that has only its lines so far."""
        return not self._projecting.idle

    def show(self, series: Series | None, acquisition: Acquisition | None = None) -> None:
        """An acquisition that is given here is neither read again nor announced."""
        self._series = series
        self._positions = series.geometry.positions if series else ()
        self.acquisition = acquisition
        self.view = None
        self.unplaced = None
        self.problem = ""
        self._reading.cancel()
        self._projecting.cancel()
        if acquisition:
            self._choose_view()
        elif series and self._session.role.blind:
            self._on_acquisition(Acquisition())
        elif series:
            read = partial(read_acquisition, self._session.folder, series)
            self._reading.run(read, self._on_acquisition, lambda cause: self._on_acquisition(Acquisition()))

    def place(self, positions: Sequence[Position]) -> None:
        """Take the positions that a stated protocol gives the slices, where their files give none."""
        if positions and not self._positions:
            self._positions = tuple(positions)
            self._choose_view()
            self.changed.emit()

    def _on_acquisition(self, acquisition: Acquisition) -> None:
        self.acquisition = acquisition
        self._choose_view()
        self.acquisition_read.emit()

    def _choose_view(self) -> None:
        series, acquisition = self._series, self.acquisition
        assert series and acquisition
        localizer = localizer_view(acquisition.localizer, series.geometry) if acquisition.localizer else None
        if localizer and localizer.slices:
            self.view = localizer
        elif suits_en_face(series, self._positions):
            self.view = en_face_view(series, self._positions, self._en_face(series))
        elif len(set(self._positions)) > 1:
            self.view = FrontView("Scan pattern", slices=self._positions)
        else:
            self.view = localizer
        self.unplaced = None if self.view is localizer else localizer

    def _en_face(self, series: Series) -> EnFace | None:
        """It is None while it is being computed, and for good if a slice cannot be read."""
        if series not in self._en_faces and self._projecting.idle and not self.problem:
            project = partial(en_face, series, self._session.folder.read, lambda: self._series is series)
            self._projecting.run(project, partial(self._on_en_face, series), self._on_no_en_face)
        return self._en_faces.get(series)

    def _on_no_en_face(self, cause: str) -> None:
        self.problem = "Its slices cannot all be read." if self._session.role.blind else cause
        self.changed.emit()

    def _on_en_face(self, series: Series, picture: EnFace) -> None:
        self._en_faces[series] = picture
        if len(self._en_faces) > KEPT_EN_FACE_VIEWS:
            self._en_faces.popitem(last=False)
        self._choose_view()
        self.changed.emit()
