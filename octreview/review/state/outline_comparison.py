"""Two authors' outlines of the series on screen are overlaid and compared."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from octreview.domain.geometry import Spacing
from octreview.domain.outline import NO_DRAWING, Drawing, LayerLines, Provenance, Source
from octreview.domain.scan import Scan
from octreview.review.drawing.comparison import Comparison
from octreview.review.drawing.corrected import laid_over
from octreview.review.state.plumbing import Event, LatestWork, Runner
from octreview.review.state.review_state import ReviewState


class Author(NamedTuple):
    source: Source
    reader: str = ""

    @property
    def name(self) -> str:
        names = {Source.NONE: "In use", Source.MODEL: "Model", Source.SCANNER: "Scanner", Source.DATA_SET: "Data set"}
        return self.reader or names[self.source]


IN_USE = Author(Source.NONE)  # the model's outlines with the corrections
MODEL = Author(Source.MODEL)
SCANNER = Author(Source.SCANNER)
DATA_SET = Author(Source.DATA_SET)
ReadDrawing = Callable[[Scan], Drawing]


class OutlineComparison:
    """A blinded reader has nothing to compare with, since their session holds no other author's outlines."""

    def __init__(self, state: ReviewState, runner: Runner) -> None:
        self.changed = Event()
        self.pair: tuple[Author, Author] | None = None
        self.first = NO_DRAWING  # on the scan on screen
        self.second = NO_DRAWING
        self.of_scan = Comparison()
        self.of_series: Comparison | None = None  # until it has been worked out, and for a lone scan
        self.problem = ""
        self._state = state
        self._series = state.series
        self._comparing = LatestWork(runner)
        self._reading = LatestWork(runner)
        self._read_data_set: ReadDrawing | None = None
        self._data_set: Mapping[int, Drawing] = {}  # of the series on screen, by entry
        self._data_set_members: list[int] = []
        self._compared: tuple = ()  # what `of_series` rests on
        self._shown: tuple = ()  # and the rest
        state.series.changed.connect(self._update)

    @property
    def settled(self) -> bool:
        return self._comparing.idle and self._reading.idle

    @property
    def authors(self) -> list[Author]:
        acquisition = self._series.localizer.acquisition
        authors = [IN_USE, *(Author(Source.READER, reader) for reader in self._series.outlines.drawings.readers)]
        if self._state.session.outlining:
            authors.append(MODEL)
        if acquisition and acquisition.lines:
            authors.append(SCANNER)
        if self._read_data_set:
            authors.append(DATA_SET)
        return authors

    def use_data_set(self, read: ReadDrawing) -> None:
        """`read` is called in the background."""
        self._read_data_set = read
        self._data_set_members = []
        self._update()

    def start(self) -> bool:
        """Compare the likeliest pair: two readers, or else what is in use with another. Return False if none is."""
        own = Author(Source.READER, self._state.session.role.reader)
        readers = sorted((author for author in self.authors if author.reader), key=lambda author: author != own)
        others = [author for author in (DATA_SET, MODEL if readers else SCANNER, SCANNER) if author in self.authors]
        if len(readers) > 1:
            self.choose(readers[0], readers[1])
        elif others:
            self.choose(IN_USE, others[0])
        return self.pair is not None

    def choose(self, first: Author, second: Author) -> None:
        self.pair = first, second
        self._update()

    def stop(self) -> None:
        self.pair = None
        self._comparing.cancel()
        self._compared = self._shown = ()
        self.changed.emit()

    def _update(self) -> None:
        if self.pair is None:
            return
        series = self._series
        if DATA_SET in self.pair and self._data_set_members != series.members:
            self._load_data_set()
        drawings = series.outlines.drawings
        names = drawings.readers
        readers = [drawings.by_reader(index, reader) for index in series.members for reader in names]
        rests_on = (series.outlines.count, series.numbers.measurement, series.localizer.acquisition, self._data_set)
        compared = (
            self.pair,
            series.members,
            readers,
            [drawings.in_use(index) for index in series.members],
            rests_on,
            self.problem,
        )
        if compared != self._compared:
            self._compared = compared
            self._compare_series(*self.pair)
        shown = (compared, self._state.on_screen.index, self._state.on_screen.scan is None)
        if shown != self._shown:
            self._shown = shown
            self._compare_scan(*self.pair)
            self.changed.emit()

    def _compare_scan(self, first: Author, second: Author) -> None:
        self.first = self.second = NO_DRAWING
        if self._state.on_screen.scan:
            number = self._series.number
            self.first, self.second = (laid_over(*self._layers(author, number)) for author in (first, second))
        self.of_scan = Comparison().add(self.first, self.second, self._spacing(self._series.number))

    def _compare_series(self, first: Author, second: Author) -> None:
        self.of_series = None
        self._comparing.cancel()
        numbers = range(len(self._series.members))
        if len(numbers) > 1:
            slices = [(self._layers(first, at), self._layers(second, at), self._spacing(at)) for at in numbers]
            self._comparing.run(partial(_pooled, slices), self._on_compared)

    def _on_compared(self, comparison: Comparison) -> None:
        self.of_series = comparison
        self.changed.emit()

    def _spacing(self, number: int) -> Spacing | None:
        """It is the file's, or else that of the stated protocol."""
        series, measurement = self._series.series, self._series.numbers.measurement
        stated = measurement.retina.slices[number].spacing if measurement else None
        return (series.scans[number].spacing or stated) if series else None

    def _layers(self, author: Author, number: int) -> tuple[Drawing, Drawing]:
        """Return an author's drawing of one slice, and any proposal that lies under it."""
        series = self._series
        index = series.members[number]
        if author.reader:
            return series.outlines.drawings.by_reader(index, author.reader), NO_DRAWING
        if author == DATA_SET:
            return self._data_set.get(index, NO_DRAWING), NO_DRAWING
        if author == SCANNER:
            return self._scanner_lines(number), NO_DRAWING
        proposal = series.outlines.proposal(index, series.numbers.measurement)
        return (series.outlines.drawings.in_use(index) if author == IN_USE else NO_DRAWING), proposal

    def _scanner_lines(self, number: int) -> Drawing:
        acquisition, shown = self._series.localizer.acquisition, self._state.on_screen.scan
        heights = acquisition.lines[number] if acquisition and acquisition.lines else None
        if heights is None or shown is None or shown[1].pixels is None:
            return NO_DRAWING
        blank = LayerLines.blank((len(shown[1].pixels), heights.shape[1]))
        return Drawing(lines=replace(blank, heights=heights, provenance=Provenance(began_as=Source.SCANNER)))

    def _load_data_set(self) -> None:
        read = self._read_data_set
        scans = {index: self._state.session.entries[index].scan for index in self._series.members}
        self._data_set_members = self._series.members
        self._data_set = {}
        self.problem = ""
        if read:
            self._reading.run(lambda: {index: read(scan) for index, scan in scans.items()}, self._on_read, self._fail)

    def _on_read(self, drawings: Mapping[int, Drawing]) -> None:
        self._data_set = drawings
        self._update()

    def _fail(self, cause: str) -> None:
        self.problem = cause
        self._update()


def _pooled(slices: Sequence[tuple[tuple[Drawing, Drawing], tuple[Drawing, Drawing], Spacing | None]]) -> Comparison:
    comparison = Comparison()
    for first, second, spacing in slices:
        comparison.add(laid_over(*first), laid_over(*second), spacing)
    return comparison
