"""Time the real window while it classifies: first scan, key presses, and the longest the GUI thread is held.

python benchmarks/window.py FOLDER [--names NAMES.txt [--scans N]] [--model moe] [--seconds 60]

With --names it opens a tree of links named by that list, which point at the scans in FOLDER.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from harness import linked_tree, show
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from octreview.gui.options import Options
from octreview.gui.shell.application import open_window
from octreview.models.saved import SavedModel

BEAT_MS = 2


def bare_walk(folder: Path) -> float:
    start = time.perf_counter()
    for parent, _, names in os.walk(folder):
        for name in names:
            os.stat(f"{parent}/{name}")  # noqa: PTH116
    return time.perf_counter() - start


def wait_for(condition: Callable[[], object]) -> float:
    """Run the event loop until the condition holds, and return how many seconds that took."""
    start = time.perf_counter()
    loop = QEventLoop()

    def check() -> None:
        if condition():
            loop.quit()

    timer = QTimer(interval=BEAT_MS)
    timer.timeout.connect(check)
    timer.start()
    loop.exec()
    return time.perf_counter() - start


def measure(folder: Path, models: list[str], limit: float) -> dict[str, float]:
    application = QApplication([])
    walk = min(bare_walk(folder) for _ in range(2))
    beats: list[float] = []  # a gap between two is a time for which the GUI thread was held
    cpu_beats: list[float] = []  # by that thread's own work alone, which other programs do not lengthen
    start = time.perf_counter()
    window = open_window(application, Options([SavedModel.open(name) for name in models], folder, reader="benchmark"))
    heart = QTimer(interval=BEAT_MS)

    def beat() -> None:
        beats.append(time.perf_counter())
        cpu_beats.append(time.thread_time())

    beat()  # the folder may be shown before the timer's first
    heart.timeout.connect(beat)
    heart.start()

    def since_start(condition: Callable[[], object]) -> float:
        wait_for(lambda: condition() or time.perf_counter() - start > limit)
        return time.perf_counter() - start

    result = {"first_scan_s": since_start(lambda: window.workspace and window.workspace.state.on_screen.reading)}
    space = window.workspace
    result["listed_s"] = since_start(lambda: not space.session.finding)
    result |= {"bare_walk_s": walk, "listed_ratio": result["listed_s"] / walk}
    result["first_prediction_s"] = since_start(lambda: space.session.answered[space.session.first_model])
    loaded = len(beats)

    def press(key: Qt.Key) -> float:
        rested = time.perf_counter() + 0.1
        wait_for(lambda: time.perf_counter() > rested)
        before = space.state.on_screen.index
        pressed = time.perf_counter()
        QTest.keyClick(space.list_panel.view, key)
        wait_for(lambda: space.state.on_screen.index != before)
        return 1000 * (time.perf_counter() - pressed)

    result["next_scan_ms"] = statistics.median(press(Qt.Key.Key_Down) for _ in range(25))
    result["grade_ms"] = statistics.median(press(Qt.Key.Key_1) for _ in range(25))
    for model, name in zip(space.session.cards, models, strict=True):
        answered = space.session.answered[model]
        result[f"{name}_until_s"] = since_start(lambda answered=answered: len(answered) == len(space.session.entries))
        result[f"{name}_classified"] = len(answered)

    def change_list(act: Callable[[], object]) -> float:
        wait_for(lambda: True)
        began = time.perf_counter()
        act()
        wait_for(lambda: space.state.scans.settled)
        return 1000 * (time.perf_counter() - began)

    controls = space.list_panel.controls
    result["filter_ms"] = change_list(lambda: QTest.keyClick(controls.search, "7"))
    change_list(controls.search.clear)
    for name in ("by_patient_ms", "urgent_first_ms"):
        result[name] = change_list(lambda: QTest.keyClick(controls.worklist, Qt.Key.Key_Down))
    result["patients_ms"] = change_list(lambda: QTest.keyClick(controls.worklist, Qt.Key.Key_Home))
    holds = [1000 * (later - earlier) for earlier, later in pairwise(beats)]
    result |= {"longest_hold_loading_ms": max(holds[:loaded]), "longest_hold_after_ms": max(holds[loaded:])}
    result["longest_hold_cpu_ms"] = max(1000 * (later - earlier) for earlier, later in pairwise(cpu_beats))
    wait_for(window.close)  # it refuses while a grade is being saved
    window.join()
    return {"scans": len(space.session.entries), **result}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--names", type=Path)
    parser.add_argument("--model", action="append")
    parser.add_argument("--scans", type=int, help="take only so many of the names")
    parser.add_argument("--seconds", type=float, default=60, help="stop classifying after this long")
    parser.add_argument("--home", help="a data folder and cache to use, in place of empty ones")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OCTREVIEW_HOME"] = arguments.home or scratch
        folder = arguments.folder
        if arguments.names:
            names = arguments.names.read_text().split()[: arguments.scans]
            folder = linked_tree(folder, names, Path(scratch, "scans"))
        show(measure(folder, arguments.model or ["moe"], arguments.seconds))


if __name__ == "__main__":
    main()
