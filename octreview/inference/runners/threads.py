"""This module decides which thread runs a network. On a CPU each worker has a core, and one thread owns the GPU."""

import atexit
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

import torch

from octreview.inference.devices import CPU

Result = TypeVar("Result")

_ALL_CORES = torch.get_num_threads()


class GpuThread:
    """Loading, warming up, capturing, running and freeing all happen on this thread, one after the other.

    CUDA's libraries set themselves up for each thread, a capture fails if a graph is freed beside it, and MPS aborts
    when two threads meet. This is no ThreadPoolExecutor, because the garbage collector hands in work, and would
    deadlock if it ran while an executor held its lock.
    """

    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="gpu", daemon=True)
        self._starting = threading.Lock()

    def run(self, work: Callable[[], Result]) -> Result:
        with self._starting:
            if not self._thread.is_alive():
                self._thread.start()
                atexit.register(self._stop)
        return self.run_later(work).result()

    def run_later(self, work: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        self._tasks.put((work, future))
        return future

    def _serve(self) -> None:
        while task := self._tasks.get():
            _fulfil(*task)
            del task  # or its work would stay alive until the next arrives

    def _stop(self) -> None:
        self._tasks.put(None)
        self._thread.join()


def _fulfil(work: Callable[[], Result], future: Future[Result]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        # A traceback would keep its frames' tensors alive, and the thread that catches it would free them.
        cause: BaseException | None = error
        while cause is not None:
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__context__
        future.set_exception(error)


GPU_THREAD = GpuThread()


def run_on(device: torch.device, work: Callable[[], Result]) -> Result:
    """Do the work on the right thread for the device, and wait for its result."""
    if device != CPU:
        return GPU_THREAD.run(work)
    if torch.get_num_threads() > 1:
        torch.set_num_threads(1)  # for this thread; a batch on each core beats every core on one batch
    return work()


def use_every_core() -> None:
    """A thread that first uses torch after `run_on` inherits its single core, and would then round differently."""
    torch.set_num_threads(_ALL_CORES)
