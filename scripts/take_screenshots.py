"""Take docs/window.png and docs/side-panel.png from the synthetic patients, once all models have answered.

python scripts/take_screenshots.py [--home DIR]

The cascade's ImageNet weights must have been downloaded.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from octreview.gui.common.shown_layers import Layer
from octreview.gui.options import Options
from octreview.gui.shell.application import open_window
from octreview.gui.shell.window import MainWindow

DOCS = Path(__file__).parents[1] / "docs"
POLL_MS = 500
COLOURS = 256  # a palette keeps the files small


def wait_for(condition: Callable[[], object]) -> None:
    while True:
        loop = QEventLoop()
        QTimer.singleShot(POLL_MS, loop.quit)
        loop.exec()
        if condition():
            return


def has_all_answers(window: MainWindow) -> bool:
    space = window.workspace
    if space is None or not space.session.complete:
        return False
    return len(space.session.outlining.done) == len(space.session.entries) and space.state.series.settled


def save(widget: QWidget, name: str) -> None:
    picture = ImageQt.fromqpixmap(widget.grab()).convert("RGB")
    picture.quantize(COLOURS, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(DOCS / name, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--home", help="a data folder and cache to use, in place of empty ones")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OCTREVIEW_HOME"] = arguments.home or scratch
        application = QApplication(["octreview", "-platform", "offscreen"])
        window = open_window(application, Options([], None, reader="Demo", demo=True))
        window.showNormal()
        window.resize(1366, 768)
        for _ in range(2):  # the list is sorted once more after the last verdict
            wait_for(lambda: has_all_answers(window))
        save(window, "window.png")
        window.layers.toggle(Layer.MODEL_DETAILS)
        wait_for(lambda: True)
        save(window.workspace.review.side.answers.widget(), "side-panel.png")
        window.layers.toggle(Layer.MODEL_DETAILS)
        window.close()
        window.join()


if __name__ == "__main__":
    main()
