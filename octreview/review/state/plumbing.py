"""The state tells its views what has changed through events, and has slow work done for it in the background."""

from collections.abc import Callable
from dataclasses import dataclass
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
