"""A seeded monkey at the keyboard. OCTREVIEW_TEST_WALKS=N takes N walks in place of one."""

import gc
import os
import random
import threading

import numpy as np
import psutil
import pytest
from drawn_eye import call_everything_normal, read_outlines_off_pictures, save_stand_in, write_export
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QTabBar,
    QWidget,
)

from octreview.gui.workspace import Workspace
from octreview.inference.predictor import Predictor
from octreview.review.open_folder.session import Session
from octreview.review.project.file import Project
from octreview.support import crash_log

STEPS, ROUNDS = 150, 3
MOST_GROWTH_MB = 150
PHANTOM = "0 phantom"
# These leave the process: for another program, a printer, or a training run.
NEVER = ("Quit", "Open it", "&Print…", "&Start", "Sh&ow folder")
KEYS = [
    *"1234ou.,j",
    *(getattr(Qt.Key, f"Key_{name}") for name in ("Up", "Down", "Delete", "Escape", "Return", "Space")),
]


class Monkey:
    def __init__(self, app, seed, places):
        self.app, self.random, self.places, self.done = app, random.Random(seed), places, []

    def step(self):
        # PySide keeps a widget that awaits deletion for good, once `findChildren` has returned it.
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if popup := QApplication.activePopupWidget():
            popup.close()
        elif dialog := QApplication.activeModalWidget():
            self.random.choice([self.leave, self.leave, self.use_widget])(dialog)
        else:
            self.app.window.activateWindow()
            actions = [self.use_menu, self.use_menu, self.press, self.use_widget, self.drag, self.use_localizer]
            self.random.choice(actions)(self.app.window)
        self.app.qtbot.wait(self.random.choice([0, 0, 5, 30]))

    def pick(self, choices):
        choice = self.random.choice(choices)
        self.done.append(str(getattr(choice, "text", lambda: choice)()))
        return choice

    def leave(self, dialog):
        if isinstance(dialog, QFileDialog) and dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            name = f"{len(self.done)}.{dialog.defaultSuffix()}"
            self.app.answer_file_dialog(self.places[0].with_name(name))
        elif isinstance(dialog, QFileDialog) and dialog.fileMode() == QFileDialog.FileMode.Directory:
            self.app.answer_file_dialog(self.pick(self.places))
        else:
            dialog.reject()

    def use_menu(self, window):
        menus = [each for menu in self.app.menus.all for each in (menu, *menu.findChildren(QMenu))]
        usable = [each for menu in menus for each in menu.actions() if each.isEnabled() and each.text()]
        avoided = ("Quit", "starter", "Check this computer")
        self.pick([each for each in usable if not any(words in each.text() for words in avoided)]).trigger()

    def press(self, window):
        self.app.qtbot.keyClick(window.focusWidget() or window, self.pick(KEYS))

    def drag(self, window):
        if self.app.space:
            canvas = self.app.space.review.viewer.canvas.viewport()
            start, end = (QPoint(self.random.randrange(500), self.random.randrange(400)) for _ in range(2))
            self.app.qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
            self.app.qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=end)

    def use_localizer(self, window):
        """Go to the volume that has a map, or else drag from the grid's centre or from anywhere."""
        if not self.app.space or not self.app.space.session.entries:
            return
        view = self.app.space.review.localizer.view
        if not view.isVisible():
            self.app.space.state.scans.go_to(0)
            return
        start, end = (QPoint(self.random.randrange(-20, 280), self.random.randrange(-20, 280)) for _ in range(2))
        if view.overlay and view.overlay.grid and self.random.random() < 0.5:
            start = view.on_screen(view.overlay.grid.centre).toPoint()
        self.app.qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=start)
        self.app.move_mouse(view, QPointF(end), Qt.MouseButton.LeftButton)
        self.app.qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=end)

    def use_widget(self, top):
        if isinstance(top, QFileDialog):  # its buttons would write wherever it opened
            return
        usable = [
            each
            for each in top.findChildren(QWidget)
            if isinstance(each, QAbstractButton | QComboBox | QLineEdit | QTabBar)
            and each.isVisible()
            and each.isEnabled()
            and not (isinstance(each, QAbstractButton) and (each.text() in NEVER or getattr(each, "menu", str)()))
        ]
        widget = self.pick(usable)
        if isinstance(widget, QTabBar):
            self.app.click(widget, pos=widget.tabRect(self.random.randrange(widget.count())).center())
        elif isinstance(widget, QAbstractButton):
            widget.click()
        else:
            widget.setFocus()
            for key in self.random.choices([Qt.Key.Key_Down, "1", "*", Qt.Key.Key_Backspace], k=3):
                self.app.qtbot.keyClick(widget, key)

    def come_to_rest(self):
        """Back in the first folder, in the first role."""
        window = self.app.window

        def cleared():
            for button in window.findChildren(QAbstractButton):
                if button.text() == "&Discard them":  # an edited form does not close without it
                    button.click()
            for dialog in window.findChildren(QDialog):
                dialog.reject()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            return not window.findChildren(QDialog)

        self.app.until(cleared)
        window.reader.change(reader="tester", blind=False, adjudicating=False)
        window.open_folder(self.places[0])
        self.app.qtbot.wait(500)
        self.app.until(lambda: self.app.space and self.app.space.session.folder.path == self.places[0])
        self.app.classified().until(cleared)
        # The threads of a closed folder end their batch first.
        self.app.until(
            lambda: not set(filter(threading.Thread.is_alive, window._threads)) - set(self.app.space.session.threads)
        )
        self.app.until(collect_garbage)


def collect_garbage():
    """Return whether it ran. It does not while another thread is collecting, which leaves objects half cleared."""
    threads = []

    def note_thread(phase, details):
        threads.append(threading.current_thread())

    gc.callbacks.append(note_thread)
    gc.collect()
    gc.callbacks.remove(note_thread)
    return threading.current_thread() in threads


@pytest.fixture
def segmenter(tmp_path, monkeypatch):
    """It outlines the phantom, which the classifier is kept from finding unfamiliar."""
    classify = Predictor.predict

    def predict(predictor, folder, scans):
        phantoms = [scan for scan in scans if scan.path.startswith(PHANTOM)]
        outcomes = call_everything_normal(predictor, folder, phantoms)
        outcomes += classify(predictor, folder, [scan for scan in scans if scan not in phantoms])
        return sorted(outcomes, key=lambda outcome: scans.index(outcome.scan))

    monkeypatch.setattr(Predictor, "predict", predict)
    read_outlines_off_pictures(monkeypatch)
    return save_stand_in(tmp_path / "segmenter")


@pytest.mark.parametrize("seed", range(int(os.environ.get("OCTREVIEW_TEST_WALKS", 1))))
def test_a_random_walk_raises_nothing_and_leaks_nothing(launch, scans, slices, write_dicom, starter, segmenter, seed):
    write_export(scans / PHANTOM)
    write_dicom(scans / "volume.dcm", slices)
    np.save(scans / "DME" / "stack.npy", slices)
    (scans / "broken.png").write_text("no picture")
    app = launch(scans, [starter, segmenter]).classified()
    monkey, memory = Monkey(app, seed, [scans, scans / "DME", scans / "NORMAL"]), []
    for _ in range(ROUNDS):
        for _ in range(STEPS):
            monkey.step()
            assert not crash_log.log_file().exists(), (crash_log.log_file().read_text("utf-8"), monkey.done[-20:])
        monkey.come_to_rest()
        memory.append(psutil.Process().memory_info().rss / 1e6)
        names = [thread.name for thread in threading.enumerate()]
        assert names.count("octreview-predict") == sum(len(job.threads) for job in app.space.session.all_jobs)
        assert sum(name.startswith("octreview-task") for name in names) <= 10
        assert app.window.findChildren(Workspace) == [app.space]
        assert sum(type(each) is Session and each.cache is app.space.session.cache for each in gc.get_objects()) == 1
    assert Project().history() and memory[-1] - memory[0] < MOST_GROWTH_MB
