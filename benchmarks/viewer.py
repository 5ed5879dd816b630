"""Turn the wheel through a volume in the real window, and measure the B-scan's share of the screen.

python benchmarks/viewer.py VOLUME [--size 1366x768] [--notch-ms 30] [--home DIR]

A brisk turn of a wheel sends about 30 notches a second. The volume is scrolled from end to end and back. A slice counts
as shown if it was painted before the next notch.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from harness import show
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QWidget
from window import wait_for

from octreview.gui.options import Options
from octreview.gui.shell.application import open_window
from octreview.gui.workspace import Workspace


class PaintLog(QObject):
    """It notes when each slice is first painted."""

    def __init__(self, space: Workspace) -> None:
        super().__init__()
        self._on_screen = space.state.on_screen
        self.times: dict[int | None, float] = {}
        space.review.viewer.canvas.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            self.times.setdefault(self._on_screen.index, time.perf_counter())
        return False


def rest(seconds: float) -> None:
    end = time.perf_counter() + seconds
    wait_for(lambda: time.perf_counter() >= end)


def turn_wheel(widget: QWidget, notches: int) -> None:
    place = QPointF(widget.rect().center())
    keys = (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    turn = QWheelEvent(place, place, QPoint(), QPoint(0, -120 * notches), *keys, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(widget, turn)


def scroll(space: Workspace, log: PaintLog, direction: int, notch_s: float) -> dict[str, float]:
    steps = len(space.review.volume.members) - 1
    log.times.clear()
    asked = {}
    start, cpu_start = time.perf_counter(), time.thread_time()
    for step in range(1, steps + 1):
        turned = time.perf_counter()
        turn_wheel(space.review.viewer.canvas.viewport(), direction)
        asked[space.state.scans.current] = turned
        rest(start + step * notch_s - time.perf_counter())
    cpu_s = time.thread_time() - cpu_start
    wait_for(lambda: space.state.scans.current in log.times)
    delays = [log.times[index] - turned for index, turned in asked.items() if index in log.times]
    return {
        "notches": steps,
        "shown": sum(delay <= notch_s for delay in delays),
        "median_delay_ms": 1000 * statistics.median(delays),
        "behind_at_end_ms": 1000 * (log.times[space.state.scans.current] - (start + (steps - 1) * notch_s)),
        "gui_cpu_ms_a_slice": 1000 * cpu_s / steps,
    }


def scan_area(space: Workspace) -> float:
    """Count the screen's pixels that the picture itself covers, without the viewer's empty margins."""
    viewer = space.review.viewer
    height, width = viewer.image.image.shape
    picture = QRectF(viewer.canvas.on_screen((0, 0)), viewer.canvas.on_screen((width, height)))
    shown = picture.intersected(QRectF(viewer.rect()))
    return shown.width() * shown.height()


def measure(volume: Path, width: int, height: int, notch_s: float) -> dict[str, float]:
    window = open_window(QApplication([]), Options([], volume, reader="benchmark"))
    window.showNormal()
    window.resize(width, height)
    wait_for(lambda: window.workspace and window.workspace.session.complete and window.workspace.review.volume.members)
    space = window.workspace
    space.state.scans.go_to(space.review.volume.members[0])
    wait_for(lambda: space.state.on_screen.settled and space.state.series.settled)
    result = {"scan_share": scan_area(space) / (width * height)}
    log = PaintLog(space)
    for name, direction in (("first", 1), ("back", -1)):
        result |= {f"{name}_{figure}": value for figure, value in scroll(space, log, direction, notch_s).items()}
    space.set_scan_alone(True)
    rest(0.5)
    result["whole_screen_share"] = scan_area(space) / (window.width() * window.height())
    window.close()
    window.join()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("volume", type=Path)
    parser.add_argument("--size", default="1366x768")
    parser.add_argument("--notch-ms", type=float, default=30)
    parser.add_argument("--home", help="a data folder and cache to use, in place of empty ones")
    arguments = parser.parse_args()
    width, height = map(int, arguments.size.split("x"))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OCTREVIEW_HOME"] = arguments.home or scratch
        show(measure(arguments.volume, width, height, arguments.notch_ms / 1000))


if __name__ == "__main__":
    main()
