"""A model in use answers for scans, from the cache where it can. It loads its network only once a scan needs that."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.inference.answers import BATCH, GPU_BATCH
from octreview.inference.preload import import_torch
from octreview.models.pretrained import find_weights
from octreview.models.saved import SavedModel
from octreview.scans.folder import ScanFolder
from octreview.support.parallel import Progress, in_parallel, no_progress, watched

if TYPE_CHECKING:
    from octreview.inference.engine import Engine

AnyOutcome = TypeVar("AnyOutcome")


class ModelInUse(ABC, Generic[AnyOutcome]):
    """It may be called from several threads."""

    task: ClassVar[str]  # as progress names it
    gpu_batch: ClassVar[int] = GPU_BATCH

    def __init__(self, model: SavedModel, cache: Cache, device: str = "auto", exact: bool = False) -> None:
        self.model = model
        self._cache = cache
        self._device = device
        self._exact = exact
        self._engine: Engine | None = None
        self._loading = threading.Lock()

    @property
    def on_gpu(self) -> bool:
        """This is false until the network has been needed."""
        return self._engine is not None and self._engine.on_gpu

    @property
    def device_name(self) -> str:
        """This is empty until the network has been needed."""
        return self._engine.device_name if self._engine else ""

    @property
    def batch_size(self) -> int:
        return self.gpu_batch if self.on_gpu else BATCH

    def engine(self) -> "Engine":
        """Return the loaded model, loading it on the first call."""
        with self._loading:
            if self._engine is None:
                if self.model.card.borrowed_digest:
                    find_weights(self.model.card.network.backbone)  # fail before the slow import
                import_torch()
                from octreview.inference.engine import Engine

                self._engine = Engine(self.model, self._device, self._exact)
            return self._engine

    def close(self) -> None:
        """Free any GPU memory now. The network is loaded again if it is needed."""
        with self._loading:
            if self._engine is not None:
                self._engine.close()
                self._engine = None

    @abstractmethod
    def predict(self, folder: ScanFolder, scans: Sequence[Scan]) -> list[AnyOutcome]:
        """Return the outcomes of one batch."""

    def predict_all(
        self, folder: ScanFolder, scans: Sequence[Scan], progress: Progress = no_progress
    ) -> Iterator[AnyOutcome]:
        """Yield the outcomes in order, computing a few batches ahead in threads."""
        outcomes = chain.from_iterable(in_parallel(partial(self.predict, folder), self._batches(scans)))
        return watched(outcomes, self.task, len(scans), progress)

    def _batches(self, scans: Sequence[Scan]) -> Iterator[Sequence[Scan]]:
        start = 0
        while start < len(scans):
            end = start + self.batch_size  # which changes once a GPU is found
            yield scans[start:end]
            start = end
