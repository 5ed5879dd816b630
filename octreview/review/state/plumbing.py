"""The state tells its views what has changed through events, and has slow work done for it in the background."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")


class Event:
    """It works as a Qt signal with a direct connection does."""

    def __init__(self) -> None:
        self._listeners: list[Callable[..., object]] = []

    def connect(self, listener: Callable[..., object]) -> None:
        self._listeners.append(listener)

    def emit(self, *arguments: Any) -> None:
        for listener in self._listeners:
            listener(*arguments)


class Runner(Protocol):
    """It does one piece of work at a time, in order, and calls back on the thread that owns the state."""

    def run(
        self,
        work: Callable[[], Result],
        on_done: Callable[[Result], object] | None = None,
        on_error: Callable[[str], object] | None = None,
    ) -> None: ...


@dataclass(frozen=True)
class Runners:
    """They are separate so that neither a slow file nor a backup holds up a grade."""

    reading: Runner
    saving: Runner
    other: Runner
    outlines: Runner  # what the series on screen needs at once: its outlines, its acquisition and its measurements
    pictures: Runner


class LatestWork:
    """It runs one piece of work at a time. Newer work replaces any that waits, and silences any that is under way.

    Holding an arrow key then skips series instead of queueing them.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._latest: _Request | None = None
        self._running = False

    @property
    def idle(self) -> bool:
        return self._latest is None

    def run(
        self,
        work: Callable[[], Any],
        on_done: Callable[[Any], object],
        on_error: Callable[[str], object] | None = None,
    ) -> None:
        self._latest = _Request(work, on_done, on_error)
        self._start()

    def cancel(self) -> None:
        self._latest = None

    def _start(self) -> None:
        request = self._latest
        if request and not self._running:
            self._running = True
            on_done = partial(self._end, request, request.on_done)
            self._runner.run(request.work, on_done, partial(self._end, request, request.on_error))

    def _end(self, request: "_Request", callback: Callable[[Any], object] | None, result: Any) -> None:
        self._running = False
        if request is self._latest:
            self._latest = None
            if callback:
                callback(result)
        self._start()


@dataclass(frozen=True)
class _Request:
    work: Callable[[], Any]
    on_done: Callable[[Any], object]
    on_error: Callable[[str], object] | None
