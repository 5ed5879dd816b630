"""The array store holds arrays that can be computed again, such as pixels and features, in HDF5 files."""

import random
import struct
import uuid
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike, NDArray

from octreview.cache import Cache
from octreview.errors import UserError
from octreview.support.storage import cache_folder, replacing

LIMIT_BYTES = 20 * 10**9
PRUNING_CHANCE = 0.02  # it looks at every file, so not each time
STORED_AT_ONCE = 256
LOCATION = struct.Struct("<16sQI")  # a file's name, where in it an array starts, and its checksum


class ArrayStore:
    """Each `put` makes a new file that never changes.

    So processes share the store without locks, and an interrupted run keeps what it had made. An array that is lost or
    damaged is simply not found.
    """

    def __init__(self, cache: Cache, kind: str, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._cache = cache
        self._kind = kind
        self._shape = shape
        self._dtype = dtype
        self._folder = cache_folder() / "arrays"

    def get(self, keys: Sequence[str]) -> list[NDArray | None]:
        locations = self._cache.get([f"{self._kind} {key}" for key in keys])
        return [self._read(location) if location else None for location in locations]

    def put(self, arrays: Mapping[str, NDArray]) -> None:
        import h5py

        if random.random() < PRUNING_CHANCE:
            self._prune()
        name = uuid.uuid4().bytes
        rows = np.array(list(arrays.values()), self._dtype)
        with suppress(UserError):  # a full or read-only cache costs time later, not this run
            with replacing(self._path(name)) as draft, h5py.File(draft, "w", locking=False) as file:
                start = file.create_dataset("rows", data=rows).id.get_offset()
            locations = {
                f"{self._kind} {key}": LOCATION.pack(name, start + index * row.nbytes, zlib.crc32(row))
                for index, (key, row) in enumerate(zip(arrays, rows, strict=True))
            }
            self._cache.put(locations)

    def _prune(self) -> None:
        """Delete the oldest files, of any kind, past the limit."""
        with suppress(OSError):
            statuses = {path: path.stat() for path in self._folder.glob("*.h5")}
            total_bytes = 0
            for path in sorted(statuses, key=lambda path: statuses[path].st_mtime, reverse=True):
                total_bytes += statuses[path].st_size
                if total_bytes > LIMIT_BYTES:
                    path.unlink()

    def _read(self, location: bytes) -> NDArray | None:
        """Read the bytes directly, because the HDF5 library is slow to open a file and admits one thread at a time."""
        name, start, checksum = LOCATION.unpack(location)
        row = np.empty(self._shape, self._dtype)
        with suppress(OSError), self._path(name).open("rb", buffering=0) as file:
            file.seek(start)
            if file.readinto(row.data) == row.nbytes and zlib.crc32(row.data) == checksum:
                return row
        return None

    def _path(self, name: bytes) -> Path:
        return self._folder / f"{name.hex()}.h5"
