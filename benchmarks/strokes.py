"""Time brush strokes in the real window, or kill the window while it paints.

python benchmarks/strokes.py [--masks 10000]   a 1536 × 496 scan, in an empty project and in one with so many masks
python benchmarks/strokes.py --volume FOLDER   a real volume, over the segmenter's outlines and with its numbers
python benchmarks/strokes.py --kills 100       each stroke that the window has called saved must be on disk

A move is timed from the mouse's event to the end of its painting, in the GUI thread's CPU time and by the clock.
"""

import argparse
import multiprocessing
import os
import random
import tempfile
import time
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
from harness import show
from PIL import Image
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication
from window import wait_for

from octreview.cache import Cache
from octreview.domain.geometry import Point
from octreview.domain.outline import LESION_CLASSES, FindingMask, Provenance
from octreview.gui.common.preferences import Preferences
from octreview.gui.options import Options
from octreview.gui.shell.application import open_window
from octreview.gui.shell.window import MainWindow
from octreview.imaging.drawn.synthetic import synthetic_scan
from octreview.review.drawing.packing import pack
from octreview.review.drawing.store import MASK, read_parts, value_of
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.record import attachment_digest
from octreview.scans.folder import ScanFolder

WIDTH, HEIGHT = 1536, 496
STROKES, MOVES = 20, 30
READER = "benchmark"
PRESS, MOVE, RELEASE = QEvent.Type.MouseButtonPress, QEvent.Type.MouseMove, QEvent.Type.MouseButtonRelease


def write_scans(folder: Path, number: int) -> Path:
    folder.mkdir()
    first = folder / "DME-1-1.png"
    Image.fromarray(synthetic_scan("DME", 1)).resize((WIDTH, HEIGHT)).save(first)
    for patient in range(2, number + 1):
        (folder / f"DME-{patient}-1.png").hardlink_to(first)
    return folder


def add_masks(project: Project, path: Path) -> None:
    """Give every scan but the first a mask of its own."""
    folder = ScanFolder(path)
    scans = folder.scans()[1:]
    digest = folder.read(scans[0]).digest
    records, contents = [], []
    with closing(Cache()) as cache:
        book = GradeBook(project, folder, cache)
        for number, (scan, known) in enumerate(zip(scans, book.look_up(scans), strict=True)):
            labels = np.zeros((HEIGHT, WIDTH), np.uint8)
            top, left = divmod(number, 1000)
            labels[100 + top : 140 + top, left : left + 300] = 1
            contents.append(pack(FindingMask(labels, LESION_CLASSES)))
            blank = book.new_record(scan, digest, known, READER)
            value = value_of(Provenance(action="painted"))
            records.append(replace(blank, topic=MASK, value=value, attachment=attachment_digest(contents[-1])))
    project.add(*records, attachments=contents)


def open_with_brush(folder: Path, project: Path) -> MainWindow:
    window = open_window(QApplication.instance(), Options([], folder, project=project, reader=READER))
    window.showNormal()
    window.resize(1366, 768)
    wait_for(lambda: window.workspace and window.workspace.session.complete and is_at_rest(window))
    window.workspace.review.marking.toggle_tool("Brush")
    return window


def is_at_rest(window: MainWindow) -> bool:
    state = window.workspace.state
    return state.grader.idle and state.series.settled and state.series.outlines.drawings.is_ready


def send(window: MainWindow, kind: QEvent.Type, point: Point) -> None:
    """It returns once the result is painted."""
    canvas = window.workspace.review.viewer.canvas
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    buttons = {PRESS: (left, left), MOVE: (none, left), RELEASE: (left, none)}[kind]
    place = canvas.on_screen(point)
    QApplication.sendEvent(canvas.viewport(), QMouseEvent(kind, place, place, *buttons, Qt.KeyboardModifier.NoModifier))
    canvas.viewport().repaint()


def time_strokes(folder: Path, project: Path) -> dict[str, float]:
    window = open_with_brush(folder, project)
    space = window.workspace
    height, width = space.review.marking.outline_editor.pixels.shape
    times = defaultdict(list)
    for y in np.linspace(0.2 * height, 0.7 * height, STROKES):
        kinds = (PRESS, *[MOVE] * MOVES, RELEASE)
        for kind, x in zip(kinds, np.linspace(0.1 * width, 0.9 * width, len(kinds)), strict=True):
            start, cpu_start = time.perf_counter(), time.thread_time()
            send(window, kind, (x, y))
            name = {PRESS: "press", MOVE: "move", RELEASE: "release"}[kind]
            times[f"{name}_cpu"].append(time.thread_time() - cpu_start)
            times[f"{name}_clock"].append(time.perf_counter() - start)
        start, cpu_start = time.perf_counter(), time.process_time()
        wait_for(lambda: not space.state.grader.unsaved)
        times["until_on_disk_clock"].append(time.perf_counter() - start)
        wait_for(lambda: is_at_rest(window))
        times["until_numbers_follow_cpu"].append(time.process_time() - cpu_start)
    window.close()
    window.join()
    medians = {f"{name}_ms": 1000 * np.median(seconds) for name, seconds in times.items()}
    return medians | {"move_cpu_p99_ms": 1000 * np.percentile(times["move_cpu"], 99)}


def paint_until_killed(folder: Path, project: Path, row: int, said_saved: Connection) -> None:
    application = QApplication([])
    window = open_with_brush(folder, project)
    window.workspace.review.marking.toolbox.settings.brush_radius = 1
    grader = window.workspace.state.grader
    unsaved = []
    grader.said.connect(lambda text: text == "Saved the mask." and said_saved.send(unsaved.pop(0)))
    for column in count(4, 16):
        unsaved.append((row, column))
        for kind, x in ((PRESS, column), (MOVE, column + 4), (RELEASE, column + 4)):
            send(window, kind, (x + 0.5, row + 0.5))
        application.processEvents()


def kill_while_painting(folder: Path, project: Path, kills: int) -> dict[str, float]:
    saved: list[tuple[int, int]] = []
    lost = set()
    chance = random.Random(0)
    for kill in range(kills):
        heard, said_saved = multiprocessing.Pipe(duplex=False)
        arguments = (folder, project, 4 * kill % HEIGHT, said_saved)
        painter = multiprocessing.get_context("fork").Process(target=paint_until_killed, args=arguments)
        painter.start()
        said_saved.close()
        saved.append(heard.recv())
        time.sleep(chance.uniform(0, 0.15))
        painter.kill()
        painter.join()
        with suppress(EOFError):
            while True:
                saved.append(heard.recv())
        (mask,) = read_parts(Project(project), Project(project).history()[-1:])
        lost |= {pixel for pixel in saved if not mask.labels[pixel]}
    return {"kills": kills, "strokes_said_to_be_saved": len(saved), "lost": len(lost)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--masks", type=int, default=10_000)
    parser.add_argument("--volume", type=Path)
    parser.add_argument("--kills", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["OCTREVIEW_HOME"] = str(scratch / "home")
        Preferences().set_outlining(bool(arguments.volume))
        if arguments.kills:
            show(kill_while_painting(write_scans(scratch / "scans", 1), scratch / "project", arguments.kills))
            return
        QApplication([])
        if arguments.volume:
            show(time_strokes(arguments.volume, scratch / "project"))
            return
        folder = write_scans(scratch / "scans", arguments.masks + 1)
        add_masks(Project(scratch / "full"), folder)
        for project in ("empty", "full"):
            show({f"{project}_{figure}": value for figure, value in time_strokes(folder, scratch / project).items()})


if __name__ == "__main__":
    main()
