"""Time how long a cached eye takes to show its verdict, outlines and map, against decoding its slices.

python benchmarks/cached_eye.py FOLDER [--home DIR] [--rounds 5] [--next]

FOLDER holds two volumes or more. The models answer for all of it first, and the window then goes from one volume to the
next. With --next each is the one that the window expects, and has measured in the background beforehand; otherwise each
comes unexpected. The yardsticks, on one thread, are Pillow decoding that volume's files, and octreview reading them as
it does for the viewer. Each figure is the median of the rounds.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import show
from PIL import Image
from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication
from window import wait_for

from octreview.gui.options import Options
from octreview.gui.shell.application import open_window
from octreview.gui.workspace import Workspace


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Return the seconds on the clock, and those of the processor in all threads."""
    start, cpu_start = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - start, time.process_time() - cpu_start


def decode(files: list[Path]) -> None:
    for file in files:
        with Image.open(file) as picture:
            picture.convert("L")


def expect(space: Workspace, indices: list[int]) -> None:
    ahead = space.state.series.ahead
    ahead.expect(indices)
    wait_for(lambda: ahead.idle)


def open_eye(space: Workspace, index: int) -> None:
    state = space.state
    state.scans.go_to(index)
    while not (state.on_screen.index == index and state.series.numbers.measurement):
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    for _ in range(2):  # the layout, and then the painting
        QApplication.processEvents()


def measure(folder: Path, rounds: int, is_expected: bool) -> dict[str, float]:
    window = open_window(QApplication([]), Options([], folder, reader="benchmark"))
    window.showNormal()
    window.resize(1366, 768)
    wait_for(lambda: window.workspace and not window.workspace.session.finding)
    space = window.workspace
    space.state._look_ahead = lambda: None  # the benchmark says what is expected, whatever the list's order
    session = space.session
    wait_for(lambda: len(session.outlining.done) == len(session.entries) and session.verdicts.are_current)
    wait_for(lambda: not any(job.busy for job in session.all_jobs))
    volumes = {entry.scan.volume: session.groups.series_around(index) for index, entry in enumerate(session.entries)}
    volumes.pop("", None)
    times = defaultdict(list)
    for _ in range(rounds):
        for name, members in volumes.items():
            scans = [session.entries[index].scan for index in members]
            middle = members[len(members) // 2]
            expect(space, [middle] if is_expected else [])
            shown = timed(partial(open_eye, space, middle))
            wait_for(lambda: space.state.series.settled)
            decoded = timed(partial(decode, [session.folder.root / scan.path for scan in scans]))
            _, read_cpu_s = timed(partial(session.folder.read_all, scans))
            times[name].append((*shown, *decoded, read_cpu_s))
    wait_for(window.close)
    window.join()
    result = {}
    for name, rows in times.items():
        shown_s, shown_cpu_s, decoded_s, decoded_cpu_s, read_cpu_s = map(statistics.median, zip(*rows, strict=True))
        result[f"{name}: shown_cpu_ms"] = 1000 * shown_cpu_s
        result[f"{name}: cpu_against_pillow"] = shown_cpu_s / decoded_cpu_s
        result[f"{name}: clock_against_pillow"] = shown_s / decoded_s
        result[f"{name}: cpu_against_reading"] = shown_cpu_s / read_cpu_s
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--next", action="store_true")
    parser.add_argument("--home", help="a data folder and cache to use, in place of empty ones")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OCTREVIEW_HOME"] = arguments.home or scratch
        show(measure(arguments.folder, arguments.rounds, arguments.next))


if __name__ == "__main__":
    main()
