"""A run's log: one JSON object a line, appended as things happen so that another process can follow it."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from octreview.parallel import Progress


class RunLog:
    def __init__(self, folder: Path, progress: Progress, say: Callable[[str], object]) -> None:
        self._path = folder / "events.jsonl"
        self._start = time.monotonic()
        self.progress, self._say = progress, say

    def event(self, kind: str, **fields: Any) -> None:
        line = json.dumps({"event": kind, "seconds": round(time.monotonic() - self._start, 2), **fields})
        with self._path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")

    def note(self, text: str) -> None:
        """A sentence for whoever watches the run."""
        self.event("note", text=text)
        self._say(text)
