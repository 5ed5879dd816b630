"""This starts Qt, or says what it lacks. Qt is imported only inside `start`, because the import itself can fail."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from octreview.errors import UserError
from octreview.gui.options import Options

DEBIAN_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 "
    "libxcb-keysyms1 libxcb-shape0 fonts-dejavu-core"
)
WITHOUT_WINDOW = "The other commands work without a window: see `octreview --help`."


def start(options: Options) -> None:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise UserError(f"There is no display: neither DISPLAY nor WAYLAND_DISPLAY is set. {WITHOUT_WINDOW}")
    if sys.platform == "win32":
        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("octreview")  # or the taskbar shows Python's icon
        import_module("torch")  # loaded after Qt, its c10.dll can fail to start (PyTorch issue 166628)
    try:
        from PySide6.QtCore import QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise UserError(explain(f"Qt cannot be loaded: {error}.")) from error

    def on_message(kind: QtMsgType, context: object, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:  # Qt aborts as soon as this returns, so no exception could get out.
            display = os.environ.get("QT_QPA_PLATFORM") or os.environ.get("DISPLAY", "")
            advice = explain(f"Qt cannot open the display {display}.")
            print(f"octreview: {advice}", file=sys.stderr, flush=True)
            os._exit(1)

    qInstallMessageHandler(on_message)
    application = QApplication(["octreview"])
    qInstallMessageHandler(None)

    from octreview.gui.shell.application import run

    run(application, options)


def explain(failure: str) -> str:
    if missing := missing_libraries():
        return (
            f"Qt needs system libraries that are missing: {', '.join(missing)}. "
            f"On Debian or Ubuntu: sudo apt install {DEBIAN_PACKAGES}"
        )
    return f"{failure} {WITHOUT_WINDOW}"


def missing_libraries() -> list[str]:
    """List the system libraries that Qt lacks. Its own message names only the first, or none."""
    package = find_spec("PySide6")
    if sys.platform != "linux" or not package or not package.origin or not shutil.which("ldd"):
        return []
    plugin = Path(package.origin).parent / "Qt/plugins/platforms/libqxcb.so"
    listing = subprocess.run(["ldd", plugin], capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"}).stdout
    return sorted(set(re.findall(r"(\S+) => not found", listing)))
