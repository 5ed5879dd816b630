"""Spreading work over the processor's cores, with progress."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # what is being done, how much of it, out of how much

# Past this many threads the interpreter lock, not the cores, sets the pace.
MAX_WORKERS = 16
WORKERS = min(MAX_WORKERS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def no_progress(task: str, done: int, total: int) -> None:
    """For callers that do not watch."""


def watched(results: Iterable[Result], task: str, total: int, progress: Progress) -> Iterator[Result]:
    progress(task, 0, total)
    for done, result in enumerate(results, 1):
        progress(task, done, total)
        yield result


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Results in order. Few are computed ahead, so memory stays flat and an interrupt takes effect at once."""
    with ThreadPoolExecutor(WORKERS) as pool:
        running: deque[Future[Result]] = deque(pool.submit(work, item) for item in items[: 2 * WORKERS])
        for done in range(len(items)):
            result = running.popleft().result()
            if (upcoming := done + 2 * WORKERS) < len(items):
                running.append(pool.submit(work, items[upcoming]))
            yield result


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
