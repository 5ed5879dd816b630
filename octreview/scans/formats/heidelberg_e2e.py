"""This reads Heidelberg's `.e2e` by eyepy's description of it, and takes only the fields that are understood there.

The width of a pixel is not among them, so these scans have no spacing and no positions. eyepy's own reader loads every
frame at once, and refuses circle and radial scans.
"""

import os
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, NamedTuple

import construct
import numpy as np
from eyepy.core.utils import from_e2e_intensity
from eyepy.io.he import e2e_format as e2e
from numpy.typing import NDArray

from octreview.domain.acquisition import Acquisition, Localizer
from octreview.domain.geometry import Pattern, Position, pattern_of
from octreview.domain.outline import Lines
from octreview.domain.scan import Scan
from octreview.scans.fields import eye_of, iso_date, names_optic_disc, position_of
from octreview.scans.formats.contents import Contents
from octreview.scans.formats.heidelberg import LINE_NUMBERS, lines_of, measure_of, patient_of
from octreview.scans.limits import MAX_STACKED, TRUNCATED, NotAScan, UnreadableScan, check_frames, check_size

SOURCE = "Heidelberg .e2e"
SIGNATURE = b"CMDb"
PREFIXED_SIGNATURE = b"E2EMultipleVolumeFile"
PREFIX_BYTES = 64  # every position in such a file is counted from the end of its prefix
FIRST_DIRECTORY = e2e.version_format.sizeof() + e2e.header_format.sizeof()
RECORD_HEADER_BYTES = e2e.containerheader_format.sizeof()
LARGEST_SMALL_RECORD = 2**20
MAX_RECORDS = 1_000_000
IMAGE_HEADER = struct.Struct("<4xI4xII")  # its type, its height and its width
B_SCAN, FUNDUS = 35652097, 33620481  # types of image
CIRCLE_PATTERN = 2
NONE = -1  # in place of an id, in a record that belongs to a whole series, study or patient
Kind = e2e.TypesEnum


class Record(NamedTuple):
    """This is where a record lies, with its header."""

    start: int
    size: int  # without the header


class Image(NamedTuple):
    start: int  # of the pixels
    height: int
    width: int


Records = dict[int, list[Record]]  # by their kind


@dataclass
class Slice:
    image: Image
    records: Records
    series_records: Records
    facts: Any = None  # eyepy's `Type10004`, unless it is missing or damaged


@dataclass
class Index:
    """It holds a file's records by the ids of patient, study and series, and then by that of the slice."""

    series: dict[tuple[int, int, int], dict[int, Records]] = field(default_factory=dict)

    def add(self, entry: Any, record: Record) -> None:
        slices = self.series.setdefault((entry.patient_id, entry.study_id, entry.series_id), {})
        slices.setdefault(entry.slice_id, defaultdict(list))[entry.type].append(record)

    def of_patient(self, patient: int) -> Records:
        return self.series.get((patient, NONE, NONE), {}).get(NONE, {})


def open_e2e(file: BinaryIO) -> Contents:
    index = _read_index(file)
    scans: list[Scan] = []
    slices: list[Slice] = []
    for ids, records_by_slice in sorted(index.series.items()):
        common = _common_facts(file, index, ids)
        for part in _parts(_slices(file, records_by_slice)):
            pattern = Pattern.CIRCLE if _is_circle(part[0]) else pattern_of(list(map(_line_in_degrees, part)))
            date = iso_date(part[0].facts.acquisitionTime[:10]) if part[0].facts else None
            first = replace(common, volume=str(len(slices)), date=date, pattern=pattern)
            scans += [replace(first, frame=len(slices) + number) for number in range(len(part))]
            slices += part
    if not slices:
        raise NotAScan("Heidelberg .e2e, but without B-scans")
    check_frames(len(slices), MAX_STACKED)

    def read(file: BinaryIO, frame: int) -> NDArray:
        return from_e2e_intensity(_intensities(_pixels(file, slices[frame].image, np.dtype("<u2"))))

    def acquisition(file: BinaryIO, frames: Sequence[int]) -> Acquisition:
        chosen = [slices[frame] for frame in frames]
        quality = tuple(measure_of(one.facts.quality_ui) if one.facts else None for one in chosen)
        return Acquisition(_localizer(file, chosen[0]), None, tuple(_lines(file, one) for one in chosen), quality)

    return Contents(_with_volume_numbers(scans), read, acquisition=acquisition)


def _with_volume_numbers(scans: list[Scan]) -> list[Scan]:
    """Number the series from 1. The only series of a file needs no number."""
    numbers = {volume: str(number) for number, volume in enumerate(dict.fromkeys(scan.volume for scan in scans), 1)}
    return [replace(scan, volume=numbers[scan.volume] if len(numbers) > 1 else "") for scan in scans]


def _read_index(file: BinaryIO) -> Index:
    origin = PREFIX_BYTES if file.read(len(PREFIXED_SIGNATURE)) == PREFIXED_SIGNATURE else 0
    file.seek(origin)
    if file.read(len(SIGNATURE)) != SIGNATURE:
        raise UnreadableScan("not a Heidelberg .e2e file")
    file_size = os.fstat(file.fileno()).st_size
    index = Index()
    try:
        for entry in _directory_entries(file, origin):
            record = Record(origin + entry.start, entry.size)
            if record.start + RECORD_HEADER_BYTES + record.size > file_size:
                raise UnreadableScan(TRUNCATED)
            index.add(entry, record)
    except construct.StreamError as error:
        raise UnreadableScan(TRUNCATED) from error
    return index


def _directory_entries(file: BinaryIO, origin: int) -> Iterator[Any]:
    """The file's header points to the last directory, and each directory to the one before it."""
    file.seek(origin + e2e.version_format.sizeof())
    header = e2e.header_format.parse_stream(file)
    waiting = {FIRST_DIRECTORY, header.current, header.prev}
    visited = set()
    count = 0
    while waiting:
        position = max(waiting)
        waiting.remove(position)
        if position < FIRST_DIRECTORY or position in visited:
            continue
        visited.add(position)
        file.seek(origin + position)
        directory = e2e.header_format.parse_stream(file)
        waiting.add(directory.prev)
        count += directory.num_entries
        if count > MAX_RECORDS:
            raise UnreadableScan(f"more than the limit of {MAX_RECORDS:,} records")
        for entry in e2e.folderheader_format[directory.num_entries].parse_stream(file):
            if entry.type and entry.start > entry.pos:  # a directory is filled up with empty entries
                yield entry


def _parsed(file: BinaryIO, record: Record) -> Any:
    """Return None for a damaged record, of which anonymisers leave some."""
    if record.size > LARGEST_SMALL_RECORD:
        return None
    file.seek(record.start)
    content = file.read(RECORD_HEADER_BYTES + record.size)
    try:
        # Older versions of HEYEX end a record sooner, and zero stands for unknown.
        return e2e.datacontainer_format.parse(content.ljust(1024, b"\0")).item
    except (construct.ConstructError, ValueError, OverflowError):
        return None


def _first_parsed(file: BinaryIO, records: Records, kind: int) -> Any:
    return _parsed(file, records[kind][0]) if records.get(kind) else None


def _common_facts(file: BinaryIO, index: Index, ids: tuple[int, int, int]) -> Scan:
    records = index.series[ids].get(NONE, {})
    patient = _first_parsed(file, index.of_patient(ids[0]), Kind.patient)
    side = _first_parsed(file, records, Kind.laterality)
    structure = _first_parsed(file, records, Kind.examined_structure)
    return Scan(
        "",
        patient=patient_of(patient.patient_id if patient else "", max(ids[0], 0)),
        source=SOURCE,
        eye=eye_of(side.laterality.name if side else ""),
        optic_disc=names_optic_disc(*structure.text) if structure else False,
    )


def _slices(file: BinaryIO, records_by_slice: dict[int, Records]) -> list[Slice]:
    slices = []
    for _, records in sorted(records_by_slice.items()):
        if image := _image(file, records, B_SCAN):
            facts = _first_parsed(file, records, Kind.bscanmeta)
            slices.append(Slice(image, records, records_by_slice.get(NONE, {}), facts))
    return slices


def _parts(slices: list[Slice]) -> list[list[Slice]]:
    """A scan of the optic disc has radial lines and circles in one series. They become two."""
    lines = [one for one in slices if not _is_circle(one)]
    circles = [one for one in slices if _is_circle(one)]
    return [part for part in (lines, circles) if part]


def _is_circle(one: Slice) -> bool:
    return bool(one.facts) and one.facts.scan_pattern == CIRCLE_PATTERN


def _line_in_degrees(one: Slice) -> Position | None:
    facts = one.facts
    return position_of(facts.start_x, facts.start_y, facts.end_x, facts.end_y) if facts else None


def _image(file: BinaryIO, records: Records, wanted_type: int) -> Image | None:
    pixel_bytes = 2 if wanted_type == B_SCAN else 1
    for record in records.get(Kind.image, ()):
        if record.size < IMAGE_HEADER.size:
            continue
        file.seek(record.start + RECORD_HEADER_BYTES)
        image_type, height, width = IMAGE_HEADER.unpack(file.read(IMAGE_HEADER.size))
        if image_type == wanted_type and height and width:
            check_size(width, height)
            if IMAGE_HEADER.size + pixel_bytes * height * width > record.size:
                raise UnreadableScan(TRUNCATED)
            return Image(file.tell(), height, width)
    return None


def _pixels(file: BinaryIO, image: Image, dtype: np.dtype) -> NDArray:
    file.seek(image.start)
    content = file.read(dtype.itemsize * image.height * image.width)
    return np.frombuffer(content, dtype).reshape(image.height, image.width)


def _intensities(stored: NDArray) -> NDArray:
    """Decode floats of 6 bits of exponent and 10 of mantissa.

    eyepy 0.21's table takes the mantissa's bits in reverse order, which adds up to 21 grey levels of noise.
    """
    exponent, mantissa = np.divmod(stored.astype(np.int32), 1024)
    return np.ldexp(1 + mantissa.astype(np.float32) / 1024, exponent - 63)


def _localizer(file: BinaryIO, one: Slice) -> Localizer | None:
    """A single line keeps its localizer with its slice."""
    image = _image(file, one.series_records, FUNDUS) or _image(file, one.records, FUNDUS)
    return Localizer(_pixels(file, image, np.dtype(np.uint8))) if image else None


def _lines(file: BinaryIO, one: Slice) -> Lines | None:
    layers = [_parsed(file, record) for record in one.records.get(Kind.layer_annotation, ())]
    rows_by_number = {layer.id: layer.data for layer in layers if layer}
    rows_by_line = {name: rows_by_number[number] for name, number in LINE_NUMBERS.items() if number in rows_by_number}
    return lines_of(rows_by_line, one.image.width, one.image.height)
