import threading

import pytest
from PySide6.QtCore import QEvent, QSettings, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog, QLineEdit, QMessageBox

from octreview.gui.common.preferences import Preferences
from octreview.gui.common.theme import apply_theme
from octreview.gui.options import Options
from octreview.gui.shell.menus import Menus
from octreview.gui.shell.window import MainWindow
from octreview.inference.predictor import Predictor

PATIENCE_MS = 120_000


@pytest.fixture(autouse=True)
def qt_settings(tmp_path):
    """What Qt's file dialog remembers stays out of the user's own settings."""
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, str(tmp_path / "qt settings"))
    return tmp_path / "qt settings" / "QtProject.conf"


class Driver:
    """Works a window through real key and mouse events."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.menus = qtbot, window, Menus(window)

    @property
    def space(self):
        return self.window.workspace

    @property
    def models(self):
        return list(self.space.session.cards)

    @property
    def model(self):
        return self.space.session.first_model

    @property
    def grades(self):
        return [entry.grade for entry in self.space.session.entries]

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def listed(self):
        self.until(
            lambda: (
                self.space
                and not (self.space.session.finding or self.space.state.scans.returning)
                and self.space.state.grader.idle
            )
        )
        return self

    def classified(self):
        self.until(lambda: self.space and self.space.session.complete and self.space.state.grader.idle)
        return self

    def measured(self):
        self.classified().until(lambda: self.space.state.series.settled)
        return self

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier, wait=True):
        self.qtbot.keyClick(self.window.focusWidget(), key, modifier)
        if wait and self.space:
            self.until(lambda: self.space.state.grader.idle)

    def control(self, key, extra=Qt.KeyboardModifier.NoModifier):
        self.press(key, Qt.KeyboardModifier.ControlModifier | extra)

    def click(self, widget, **where):
        self.qtbot.mouseClick(widget, Qt.MouseButton.LeftButton, **where)

    def move_mouse(self, widget, place, buttons=Qt.MouseButton.NoButton):
        no_keys = Qt.KeyboardModifier.NoModifier
        move = QMouseEvent(QEvent.Type.MouseMove, place, place, Qt.MouseButton.NoButton, buttons, no_keys)
        QApplication.sendEvent(widget, move)

    def choose(self, combo, text):
        combo.setFocus()
        while combo.currentText() != text:
            self.qtbot.keyClick(
                combo, Qt.Key.Key_Down if combo.findText(text) > combo.currentIndex() else Qt.Key.Key_Up
            )
            assert combo.findText(text) >= 0

    def action(self, text):
        actions = {action.text().replace("&", ""): action for menu in self.menus.all for action in menu.actions()}
        return actions[text]

    def menu(self, text):
        action = self.action(text)
        assert action.isEnabled()
        action.trigger()

    def reopening(self, action):
        before = self.space
        action()
        self.until(lambda: self.space is not before)
        self.activate()
        return self.listed()

    @property
    def titles(self):
        return [self.space.session.entries[index].title for index in self.space.state.scans.rows.indices]

    def dialog(self, kind):
        def visible():
            return [dialog for dialog in self.window.findChildren(kind) if dialog.isVisible()]

        self.until(visible)
        return visible()[0]

    def answer_text_dialog(self, text=None):
        """Without a text, the one on offer is accepted. Gives the one that was on offer."""
        dialog = self.dialog(QInputDialog)
        offered = dialog.textValue()
        dialog.setTextValue(offered if text is None else text)
        dialog.accept()
        self.activate()
        return offered

    def dismiss_message(self):
        box = self.dialog(QMessageBox)
        text = box.text()
        box.accept()
        self.activate()
        return text

    def answer_file_dialog(self, path):
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.activate()

    def activate(self):
        self.window.activateWindow()
        self.until(lambda: self.window.isActiveWindow() or QApplication.activeModalWidget())

    def close(self):
        self.window.quit()
        self.window.join()


@pytest.fixture
def gate(monkeypatch):
    """Holds every prediction until it is set."""
    gate, predict = threading.Event(), Predictor.predict
    monkeypatch.setattr(Predictor, "predict", lambda *arguments: gate.wait(60) and predict(*arguments))
    return gate


@pytest.fixture(scope="session")
def themed(qapp):
    apply_theme(qapp)


@pytest.fixture
def launch(qtbot, themed, starter, home):
    drivers = []

    def launch(path=None, models=None, reader="tester", outlining=False, **options):
        """No segmenter runs unless it is among the models or, with `outlining`, the preferences ask for one."""
        if not outlining:
            Preferences().set_outlining(False)
        window = MainWindow(Options([starter] if models is None else models, path, reader=reader, **options))
        qtbot.addWidget(window)
        window.resize(1366, 730)
        window.show()
        drivers.append(Driver(qtbot, window))
        drivers[-1].activate()
        return drivers[-1]

    yield launch
    for driver in drivers:
        if driver.space:  # a test that fails with unsaved work keeps its window from closing
            driver.space.session.close()
        driver.window.join()
