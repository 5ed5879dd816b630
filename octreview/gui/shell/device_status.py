"""The status bar names the device, and a line above it says when work has fallen back to a slower way."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.preferences import Preferences
from octreview.gui.common.theme import label, link_button, row
from octreview.inference.notices import listening
from octreview.inference.preload import import_torch

REFRESH_MS = 500


class DeviceStatus(QWidget):
    """This widget is the line of notices, and `name` is the label for the status bar.

    Finding the device takes torch, which a folder of cached answers does without. Until a model has loaded, the
    label shows the device of last time. If there is none, it is looked up, but only while no folder is open.
    """

    _announced = Signal(str)

    def __init__(
        self,
        choice: str,
        preferences: Preferences,
        device_names: Callable[[], set[str]],
        has_folder: Callable[[], bool],
    ) -> None:
        super().__init__()
        self._choice = choice
        self._preferences = preferences
        self._device_names = device_names
        self._has_folder = has_folder
        self._known = "CPU" if choice == "cpu" else preferences.device_name(choice)
        self._lookup: Background | None = None
        self.name = label(f"Device: {self._known or 'not in use yet'}", "muted", wrap=False)
        self.name.setContentsMargins(0, 0, 12, 0)
        self.notices = label(role="warning")
        self.dismiss = link_button("Hide")
        self.notices.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.notices.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.dismiss.clicked.connect(self.hide)
        line = row(self.notices, self.dismiss, stretched=self.notices)
        line.setContentsMargins(8, 4, 8, 0)
        self.setLayout(line)
        self.hide()
        self._announced.connect(self._show_notice, Qt.ConnectionType.QueuedConnection)
        self._listening = ExitStack()
        self._listening.enter_context(listening(self._announced.emit))
        self._timer = QTimer(self, interval=REFRESH_MS)
        self._timer.timeout.connect(self._refresh)
        self._timer.start()

    def join(self) -> None:
        self._timer.stop()
        self._listening.close()
        if self._lookup:
            self._lookup.join()

    def _refresh(self) -> None:
        names = self._device_names()
        if names:
            self._show_name(" and ".join(sorted(names)))
        elif not self._known and not self._lookup and not self._has_folder():
            self._lookup = Background(self)
            self._lookup.run(partial(_look_up, self._choice), self._show_name, self._show_no_device)

    def _show_name(self, name: str) -> None:
        if name != self._known:
            self._known = name
            self._preferences.set_device_name(self._choice, name)
            self.name.setText(f"Device: {name}")

    def _show_no_device(self, problem: str) -> None:
        self.name.setText("Device: none")
        self._show_notice(problem)

    def _show_notice(self, notice: str) -> None:
        self.notices.setText(f"{self.notices.text()}\n{notice}".strip())
        self.name.setToolTip(self.notices.text())
        self.show()


def _look_up(choice: str) -> str:
    import_torch()
    from octreview.inference.devices import choose_device, device_name

    return device_name(choose_device(choice))
