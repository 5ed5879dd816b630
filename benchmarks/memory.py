"""Peak memory in MB as the folder grows, for browsing, predicting, measuring, reports and training.

python benchmarks/memory.py FOLDER NAMES.txt

The folders are links named by the list, so most predictions come from the cache. Training, which joins near-copies,
gets small pictures that all differ, and is ended after its first updates.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from harness import OCTREVIEW, at_home, linked_tree, show
from PIL import Image

from octreview.scans.folder import ScanFolder

SIZES = (10_000, 100_000)
SIDE, STRIPS = 96, 4


def peak(command: list, home: Path, enough: Callable[[], bool] = lambda: False) -> float:
    most = 0
    with psutil.Popen(list(map(str, command)), env=at_home(home), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                most = max(most, process.memory_info().rss)
            if enough():
                process.kill()
            time.sleep(0.05)
    if process.returncode and not enough():
        raise SystemExit(f"{command} failed.")
    return most / 1e6


def distinct_tree(folder: Path, names: list[str], root: Path) -> Path:
    """Each picture joins strips of several scans, so that none is a near-copy of another."""
    scans = ScanFolder(folder).scans()
    small = np.array([Image.open(folder / scan.path).convert("L").resize((SIDE, SIDE)) for scan in scans])
    strips = small.reshape(len(small), SIDE, STRIPS, -1)
    random = np.random.default_rng(0)
    for name in names:
        chosen = random.integers(len(small), size=STRIPS)
        picture = np.hstack([strips[scan, :, strip] for strip, scan in enumerate(chosen)])
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(root / name, "JPEG")
    return root


def measure(folder: Path, names: list[str], scratch: Path) -> dict[str, float]:
    home, links, run = scratch / "home", linked_tree(folder, names, scratch / "links"), scratch / "run"
    window = [sys.executable, Path(__file__).with_name("window.py"), links, "--home", home]
    result = {"predict": peak([*OCTREVIEW, "predict", links, "--out", scratch / "p.csv"], home)}
    result["measure"] = peak([*OCTREVIEW, "measure", links, "--out", scratch / "m.csv"], home)
    result["browse"] = peak(window, home)
    models = ("--model", "moe") * 2  # or the cascade would be run beside it
    result["report"] = peak([*OCTREVIEW, "report", links, *models, "--include-seen", "--out", scratch / "r.xlsx"], home)
    train = [
        *OCTREVIEW,
        "train",
        distinct_tree(folder, names, scratch / "copies"),
        "--out",
        run,
        "--set",
        "network.view=whole",
    ]
    events = run / "events.jsonl"
    result["train"] = peak(
        train, home, lambda: events.exists() and '"Training", "done": 3' in events.read_text()[-9000:]
    )
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", type=Path)
    arguments = parser.parse_args()
    every = arguments.names.read_text().split()
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            names = [every[place * len(every) // size] for place in range(size)]
            show({"scans": size, **measure(arguments.folder, names, Path(scratch))})
