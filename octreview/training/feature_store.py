"""Extracted features on disk, as HDF5."""

import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

import h5py
import numpy as np
from numpy.typing import NDArray

from octreview.errors import UserError
from octreview.storage import cache_folder, replacing

Row = NDArray[np.float32]


class FeatureStore:
    """Rows by key, for one extractor. Each `put` is a new file that never changes, so runs can share the store
    without locks, and an interrupted run keeps what it had extracted."""

    def __init__(self, extractor: str) -> None:
        self._folder = cache_folder() / "features" / extractor

    def get(self, keys: Collection[str]) -> Iterator[tuple[str, Row]]:
        for path in self._folder.glob("*.h5"):
            try:
                with h5py.File(path, locking=False) as file:
                    wanted = [(key, row) for row, key in enumerate(file["keys"].asstr()[:]) if key in keys]
                    rows = file["features"][:] if wanted else ()
            except (OSError, KeyError, ValueError):  # damaged: what it held will be extracted again
                with suppress(OSError):
                    path.unlink()
                continue
            yield from ((key, rows[row]) for key, row in wanted)

    def put(self, rows: Mapping[str, Row]) -> None:
        # A full or read-only cache costs time later, not this run.
        with (
            suppress(UserError),
            replacing(self._folder / f"{uuid.uuid4().hex}.h5") as draft,
            h5py.File(draft, "w", locking=False) as file,
        ):
            file.create_dataset("keys", data=np.array(list(rows), dtype=bytes), fletcher32=True)
            file.create_dataset("features", data=np.stack(list(rows.values())), fletcher32=True)
