"""Arrays that can be computed again, such as pixels and features, in HDF5 files."""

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
PLACE = struct.Struct("<16sQI")  # a file's name, where in it an array starts, and its checksum


class ArrayStore:
    """Each `put` is a new file that never changes, so processes share the store without locks, and an interrupted run
    keeps what it had made. An array that is lost or damaged is simply not found."""

    def __init__(self, cache: Cache, kind: str, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._cache, self._kind, self._shape, self._dtype = cache, kind, shape, dtype
        self._folder = cache_folder() / "arrays"

    def get(self, keys: Sequence[str]) -> list[NDArray | None]:
        places = self._cache.get([f"{self._kind} {key}" for key in keys])
        return [self._read(*PLACE.unpack(place)) if place else None for place in places]

    def put(self, arrays: Mapping[str, NDArray]) -> None:
        import h5py

        if random.random() < PRUNING_CHANCE:
            self._prune()
        name, rows = uuid.uuid4().bytes, np.array(list(arrays.values()), self._dtype)
        with suppress(UserError):  # a full or read-only cache costs time later, not this run
            with replacing(self._path(name)) as draft, h5py.File(draft, "w", locking=False) as file:
                start = file.create_dataset("rows", data=rows).id.get_offset()
            places = (PLACE.pack(name, start + index * row.nbytes, zlib.crc32(row)) for index, row in enumerate(rows))
            self._cache.put({f"{self._kind} {key}": place for key, place in zip(arrays, places, strict=True)})

    def _prune(self) -> None:
        """Delete the oldest files, of any kind, past the limit."""
        with suppress(OSError):
            kept, files = 0, [(path.stat(), path) for path in self._folder.glob("*.h5")]
            for status, path in sorted(files, key=lambda pair: -pair[0].st_mtime):
                if (kept := kept + status.st_size) > LIMIT_BYTES:
                    path.unlink()

    def _read(self, name: bytes, start: int, checksum: int) -> NDArray | None:
        """Past the HDF5 library, which lets only one thread in at a time."""
        row = np.empty(self._shape, self._dtype)
        with suppress(OSError), self._path(name).open("rb", buffering=0) as file:
            file.seek(start)
            if file.readinto(row.data) == row.nbytes and zlib.crc32(row.data) == checksum:
                return row
        return None

    def _path(self, name: bytes) -> Path:
        return self._folder / f"{name.hex()}.h5"
