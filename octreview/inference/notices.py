"""A notice says in one line that the work goes on another way, such as on the CPU or on a slower backend.

Notices go through `logging`, which prints them on standard error unless somebody listens.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

_log = logging.getLogger("octreview")


@cache  # so that a second model does not repeat what the first has said
def announce(notice: str) -> None:
    _log.warning(notice)


class _Listener(logging.Handler):
    def __init__(self, hear: Callable[[str], object]) -> None:
        super().__init__()
        self._hear = hear

    def emit(self, record: logging.LogRecord) -> None:
        self._hear(record.getMessage())


@contextmanager
def listening(hear: Callable[[str], object]) -> Iterator[None]:
    """Call `hear` with each notice, on whichever thread announces it."""
    listener = _Listener(hear)
    _log.addHandler(listener)
    try:
        yield
    finally:
        _log.removeHandler(listener)
