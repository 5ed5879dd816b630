"""This keeps the pixels that a compressed file gives only many frames at a time."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable

from numpy.typing import NDArray

KEPT_BYTES = 128 * 2**20  # of a file's unpacked pixels, unless one block alone is larger


class RecentBlocks:
    """Compressed frames can be unpacked only in blocks. This keeps the latest, so that each is unpacked just once."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[Hashable, dict[str, NDArray]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, size: int, unpack: Callable[[], dict[str, NDArray]]) -> dict[str, NDArray]:
        """Return a block's arrays by name. `size` is about how many bytes they take."""
        with self._lock:
            if key not in self._blocks:
                while self._blocks and self._bytes + size > KEPT_BYTES:
                    _, oldest = self._blocks.popitem(last=False)
                    self._bytes -= sum(array.nbytes for array in oldest.values())
                self._blocks[key] = unpack()
                self._bytes += sum(array.nbytes for array in self._blocks[key].values())
            self._blocks.move_to_end(key)
            return self._blocks[key]
