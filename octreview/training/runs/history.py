"""A history reads a run's events as they are appended, and keeps them in the shape that plots and tables need."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Event = dict[str, Any]


@dataclass
class History:
    """Curves are those of the latest fold. What a killed run did after its last checkpoint is dropped on resuming."""

    updates: dict[int, Event] = field(default_factory=dict)
    cycles: dict[int, Event] = field(default_factory=dict)
    epochs: dict[str, dict[int, Event]] = field(default_factory=dict)  # by part
    costs: dict[str, Event] = field(default_factory=dict)  # by method
    notes: list[str] = field(default_factory=list)
    latest: dict[str, Event] = field(default_factory=dict)  # by kind
    bytes_read: int = 0

    def catch_up(self, path: Path) -> bool:
        """Read the new events, and return whether there were any."""
        before = self.bytes_read
        for line in self._new_lines(path):
            with suppress(ValueError, KeyError, TypeError):  # cut short by a kill, or damaged
                self._add(json.loads(line))
        return self.bytes_read > before

    def copy(self) -> "History":
        """Make a copy for another thread. Events are never changed, so they are shared."""
        return History(
            updates=dict(self.updates),
            cycles=dict(self.cycles),
            epochs={part: dict(epochs) for part, epochs in self.epochs.items()},
            costs=dict(self.costs),
            notes=list(self.notes),
            latest=dict(self.latest),
            bytes_read=self.bytes_read,
        )

    def _new_lines(self, path: Path) -> Iterator[bytes]:
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(self.bytes_read)
            for line in file:
                if not line.endswith(b"\n"):
                    return  # still being written
                self.bytes_read += len(line)
                yield line

    def _add(self, event: Event) -> None:
        kind = event["event"]
        if kind == "fold" and event["fold"] != self.latest.get(kind, {}).get("fold"):
            self.updates.clear()
            self.cycles.clear()
            self.epochs.clear()
        elif kind == "plan":
            done = event.get("done", 0)
            self.updates = {number: update for number, update in self.updates.items() if number <= done}
            self.cycles = {number: cycle for number, cycle in self.cycles.items() if cycle["updates"] <= done}
        elif kind == "update":
            self.updates[event["update"]] = event
        elif kind == "cycle":
            self.cycles[event["cycle"]] = event
        elif kind == "epoch":
            if event["epoch"] == 1:
                self.epochs[event["part"]] = {}
            self.epochs.setdefault(event["part"], {})[event["epoch"]] = event
        elif kind == "cost":
            self.costs[event["method"]] = event
        elif kind == "note":
            self.notes.append(event["text"])
        self.latest[kind] = event

    @property
    def best_cycle(self) -> Event | None:
        return next((cycle for cycle in reversed(self.cycles.values()) if cycle.get("best")), None)


def read_history(path: Path) -> History:
    history = History()
    history.catch_up(path)
    return history
