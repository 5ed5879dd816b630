"""This runs the application, from its look and its one window to its exit."""

import builtins
import gc
import signal
import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from octreview.gui.common.theme import apply_theme
from octreview.gui.options import Options
from octreview.gui.shell.crashes import CrashNotices
from octreview.gui.shell.menus import Menus
from octreview.gui.shell.window import MainWindow
from octreview.support.crash_log import log_native_crashes

# Each call from Qt into Python waits this long for a busy background thread, and one repaint makes hundreds.
THREAD_SWITCH_S = 0.0002
# A full garbage collection stops every thread for a third of a second once torch is loaded. It has little to find
# until a folder has been closed, so till then it is put off.
GC_THRESHOLDS_AT_FIRST = (5000, 10, 1000)
GC_THRESHOLDS = (5000, 10, 50)


def open_window(application: QApplication, options: Options) -> MainWindow:
    sys.setswitchinterval(THREAD_SWITCH_S)
    gc.set_threshold(*GC_THRESHOLDS_AT_FIRST)
    # PySide reads and keeps the source of every module that is imported after it, which for torch is 48 MB.
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)  # a private name, which may go
    apply_theme(application)
    window = MainWindow(options)
    window.workspace_removed.connect(lambda: gc.set_threshold(*GC_THRESHOLDS))
    Menus(window)
    window.resize(application.primaryScreen().availableSize())
    window.showMaximized()
    return window


def run(application: QApplication, options: Options) -> None:
    log_native_crashes()
    window = open_window(application, options)
    CrashNotices(window)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: QTimer.singleShot(0, window.quit))
    # Python runs signal handlers only between its own instructions, and an idle window executes none.
    heartbeat = QTimer(interval=250)
    heartbeat.timeout.connect(lambda: None)
    heartbeat.start()
    application.exec()
    window.join()
