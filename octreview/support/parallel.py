"""Spreading work over the processor's cores, with progress."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # what is being done, how much of it, out of how much

# Past this many threads the interpreter lock, not the cores, sets the pace.
MAX_WORKERS = 16
FEWEST_PROCESSES = 5  # on fewer cores, threads keep up
IDLE_PROCESS_S = 10
WORKERS = min(MAX_WORKERS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
_WINDOW_AT_WORK = threading.RLock()


def window_first() -> AbstractContextManager:
    """A repaint calls into Python a thousand times, and each call would wait for a busy thread."""
    return _WINDOW_AT_WORK


def giving_way(items: Iterable[Item]) -> Iterator[Item]:
    """For a background loop of pure Python, which then rests while the window is within `window_first`."""
    for item in items:
        with _WINDOW_AT_WORK:
            pass
        yield item


def no_progress(task: str, done: int, total: int) -> None:
    """For callers that do not watch."""


def watched(results: Iterable[Result], task: str, total: int, progress: Progress) -> Iterator[Result]:
    progress(task, 0, total)
    for done, result in enumerate(results, 1):
        progress(task, done, total)
        yield result


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order. Few are computed ahead, so memory stays flat and an interrupt takes effect at once."""
    with ThreadPoolExecutor(WORKERS) as pool:
        upcoming = (pool.submit(work, item) for item in items)
        running = deque(islice(upcoming, 2 * WORKERS))
        while running:
            result = running.popleft().result()
            running.extend(islice(upcoming, 1))
            yield result


def in_process(work: Callable[..., Result], *arguments: Any) -> Result:
    """For work that holds the interpreter lock. Unlike the standard pool, loky's never imports the caller's script."""
    if WORKERS < FEWEST_PROCESSES:
        return work(*arguments)
    from loky import get_reusable_executor

    return get_reusable_executor(WORKERS, timeout=IDLE_PROCESS_S).submit(work, *arguments).result()


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
