"""A run's events, read as they are appended and kept in the shape that plots and tables want."""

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
    read: int = 0  # bytes of the file

    def catch_up(self, path: Path) -> bool:
        """True if there was anything new."""
        before = self.read
        for event in self._new_events(path):
            self._take(event)
        return self.read > before

    def copy(self) -> "History":
        """For another thread. Events are never changed, so they are shared."""
        epochs = {part: dict(own) for part, own in self.epochs.items()}
        tables = (dict(self.updates), dict(self.cycles), epochs, dict(self.costs))
        return History(*tables, list(self.notes), dict(self.latest), self.read)

    def _new_events(self, path: Path) -> Iterator[Event]:
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(self.read)
            for line in file:
                if not line.endswith(b"\n"):
                    return  # still being written
                self.read += len(line)
                with suppress(ValueError):  # cut short by a kill
                    yield json.loads(line)

    def _take(self, event: Event) -> None:
        kind = event["event"]
        if kind == "fold" and event["fold"] != self.latest.get(kind, {}).get("fold"):
            self.updates, self.cycles, self.epochs = {}, {}, {}
        elif kind == "plan":
            done = event.get("done", 0)
            self.updates = {number: each for number, each in self.updates.items() if number <= done}
            self.cycles = {number: each for number, each in self.cycles.items() if each["updates"] <= done}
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
        return next((each for each in reversed(self.cycles.values()) if each["best"]), None)


def read_history(path: Path) -> History:
    history = History()
    history.catch_up(path)
    return history
