"""The command line tells the window how to start."""

from dataclasses import dataclass
from pathlib import Path

from octreview.models.saved import SavedModel


@dataclass(frozen=True)
class Options:
    models: list[SavedModel]  # none: those last chosen in the window, or else the starters
    path: Path | None = None
    demo: bool = False
    project: Path | None = None
    reader: str = ""
    device: str = "auto"
    blind: bool = False
