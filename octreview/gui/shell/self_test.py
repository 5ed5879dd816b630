"""Help > Check this computer runs `octreview check` and shows its report."""

import os
import subprocess
import sys
from functools import partial
from html import escape

from PySide6.QtWidgets import QApplication, QWidget

from octreview.gui.common.dialogs import present
from octreview.gui.common.long_task import LongTasks
from octreview.gui.common.page_dialog import PageDialog
from octreview.gui.common.theme import button
from octreview.support.parallel import Progress

TITLE = "Check this computer"
POLL_S = 0.2


def start_self_test(window: QWidget, tasks: LongTasks, device: str) -> None:
    tasks.run(TITLE, partial(_run_command, device), partial(_show_report, window))


def _run_command(device: str, progress: Progress) -> str:
    """In a process of its own, a faulty driver cannot take the window down with it."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "octreview", "check", "--device", device],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a library's warnings would name folders, and the report is for passing on
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "utf-8", "OMP_WAIT_POLICY": "passive"},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    with process:
        try:
            report = _wait_for_output(process, progress)
        finally:
            process.kill()  # if the user has cancelled
    if process.returncode not in (0, 1):
        report += f"\nThe check crashed, with exit code {process.returncode}."
    return report


def _wait_for_output(process: subprocess.Popen[str], progress: Progress) -> str:
    while True:
        progress("Checking, which takes about a minute", 0, 0)
        try:
            return process.communicate(timeout=POLL_S)[0]
        except subprocess.TimeoutExpired:
            continue


def _show_report(window: QWidget, report: str) -> None:
    copy = button("Copy", partial(QApplication.clipboard().setText, report))
    present(PageDialog(window, TITLE, f"<pre style='white-space: pre-wrap'>{escape(report)}</pre>", (1240, 520), copy))
