"""These functions spread work over the processor's cores, and report its progress."""

import os
import sys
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
QUICK_ITEMS = 32  # take well under a millisecond together
_WINDOW_AT_WORK = threading.RLock()


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


WORKERS = min(MAX_WORKERS, _usable_cores())


def window_first() -> AbstractContextManager:
    """Pause the loops that are `giving_way`.

    A repaint calls into Python a thousand times, and each call would otherwise wait for a busy thread.
    Nothing within it may wait for such a loop.
    """
    return _WINDOW_AT_WORK


def giving_way(items: Iterable[Item], every: int = 1) -> Iterator[Item]:
    """Yield the items to a background loop, and rest while the window is within `window_first`.

    Looking whether it is takes as long as listing a file, so such loops look only after `every` few items.
    """
    remaining = iter(items)
    for item in remaining:
        with _WINDOW_AT_WORK:
            pass
        yield item
        yield from islice(remaining, every - 1)


def no_progress(task: str, done: int, total: int) -> None:
    """Ignore the progress, for a caller that shows none."""


def watched(results: Iterable[Result], task: str, total: int, progress: Progress) -> Iterator[Result]:
    """Yield the results, and report each one as progress."""
    progress(task, 0, total)
    for done, result in enumerate(results, 1):
        progress(task, done, total)
        yield result


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield the results in order. Few are computed ahead, so memory stays flat and an interrupt acts at once."""
    with ThreadPoolExecutor(WORKERS) as pool:
        upcoming = (pool.submit(work, item) for item in items)
        running = deque(islice(upcoming, 2 * WORKERS))
        while running:
            result = running.popleft().result()
            running.extend(islice(upcoming, 1))
            yield result


def in_process(work: Callable[..., Result], *arguments: Any) -> Result:
    """Do work that holds the interpreter lock in another process, where there are cores enough for that to pay."""
    if WORKERS < FEWEST_PROCESSES or hasattr(sys, "frozen"):  # loky cannot start the self-contained application
        return work(*arguments)
    from loky import get_reusable_executor  # unlike the standard pool, it never imports the caller's script

    return get_reusable_executor(WORKERS, timeout=IDLE_PROCESS_S).submit(work, *arguments).result()


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
