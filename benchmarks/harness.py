"""These helpers run the product and the yardstick as their users would."""

import json
import os
import shutil
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

from octreview.models.pretrained import weights_folder
from octreview.scans.folder import ScanFolder

OCTREVIEW = [sys.executable, "-m", "octreview"]


def at_home(home: Path) -> dict[str, str]:
    """Return an environment with its own cache and project, and the user's ImageNet weights."""
    return os.environ | {"OCTREVIEW_HOME": str(home), "OCTREVIEW_WEIGHTS": str(weights_folder())}


def timed(home: Path, *arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([*OCTREVIEW, *map(str, arguments)], env=at_home(home), check=True, capture_output=True)
    return time.perf_counter() - start


def figures_of(script: Path, *arguments: object, environment: dict[str, str] | None = None) -> dict[str, float]:
    # Importing octreview turns on torch's huge pages for child processes too; others run as they come.
    untouched = {name: value for name, value in (environment or os.environ).items() if name != "THP_MEM_ALLOC_ENABLE"}
    return json.loads(subprocess.check_output([sys.executable, script, *map(str, arguments)], env=untouched))


def linked_tree(folder: Path, names: list[str], root: Path) -> Path:
    originals = shutil.copytree(folder, root.with_name(f"{root.name} originals"))  # on the same disk
    targets = cycle(originals / scan.path for scan in ScanFolder(originals).scans())
    for name, target in zip(names, targets, strict=False):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).hardlink_to(target)  # a symbolic link would slow the bare walk, and so flatter us
    return root


def show(result: dict[str, float]) -> None:
    print(json.dumps({name: round(value, 4) for name, value in result.items()}, indent=1))
