"""An `.e2e` file is a database of records. This finds them, and parses them by eyepy's description."""

import os
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import construct
import numpy as np
from eyepy.io.he import e2e_format as e2e
from numpy.typing import NDArray

from octreview.scans.limits import TRUNCATED, UnreadableScan, check_size

SIGNATURE = b"CMDb"
PREFIXED_SIGNATURE = b"E2EMultipleVolumeFile"
PREFIX_BYTES = 64  # every position in such a file is counted from the end of its prefix
FIRST_DIRECTORY = e2e.version_format.sizeof() + e2e.header_format.sizeof()
RECORD_HEADER_BYTES = e2e.containerheader_format.sizeof()
LARGEST_SMALL_RECORD = 2**20
MAX_RECORDS = 1_000_000
IMAGE_HEADER = struct.Struct("<4xI4xII")  # its type, its height and its width
B_SCAN, FUNDUS = 35652097, 33620481  # types of image
NONE = -1  # in place of an id, in a record that belongs to a whole series, study or patient
Kind = e2e.TypesEnum


class SeriesId(NamedTuple):
    patient: int
    study: int
    series: int


class Record(NamedTuple):
    """This is where a record lies, with its header."""

    start: int
    size: int  # without the header


class Image(NamedTuple):
    start: int  # of the pixels
    height: int
    width: int


Records = dict[int, list[Record]]  # by their kind
Index = dict[SeriesId, dict[int, Records]]  # and then by the id of the slice


def read_index(file: BinaryIO) -> Index:
    origin = PREFIX_BYTES if file.read(len(PREFIXED_SIGNATURE)) == PREFIXED_SIGNATURE else 0
    file.seek(origin)
    if file.read(len(SIGNATURE)) != SIGNATURE:
        raise UnreadableScan("not a Heidelberg .e2e file")
    file_size = os.fstat(file.fileno()).st_size
    index: Index = {}
    try:
        for entry in _directory_entries(file, origin):
            record = Record(origin + entry.start, entry.size)
            if record.start + RECORD_HEADER_BYTES + record.size > file_size:
                raise UnreadableScan(TRUNCATED)
            by_slice = index.setdefault(SeriesId(entry.patient_id, entry.study_id, entry.series_id), {})
            by_slice.setdefault(entry.slice_id, {}).setdefault(entry.type, []).append(record)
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


def parsed(file: BinaryIO, record: Record) -> Any:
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


def first_parsed(file: BinaryIO, records: Records, kind: int) -> Any:
    return parsed(file, records[kind][0]) if records.get(kind) else None


def find_image(file: BinaryIO, records: Records, wanted_type: int) -> Image | None:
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


def read_pixels(file: BinaryIO, image: Image, dtype: np.dtype) -> NDArray:
    file.seek(image.start)
    content = file.read(dtype.itemsize * image.height * image.width)
    return np.frombuffer(content, dtype).reshape(image.height, image.width)
