"""Run each command and each item of the window's menus once: python use_everything.py SCANS OUT SETTING..."""

import os
import socket
import sys
from pathlib import Path

import timm

from octreview.cli import main
from octreview.models.weights import write_tensors

# These wait for a person, leave the process, or are the slow self-test, whose own tests watch Python's sockets.
NOT_TRIGGERED = ("Quit", "Check this computer", "Use the starter models")


def run_commands(scans, out, settings):
    small = [word for setting in (*settings, "schedule.cycles=1") for word in ("--set", setting)]
    (out / "typed.csv").write_text("path,reader,grade\nCNV/CNV-1000-1-synthetic.png,Ann,CNV\n")
    weights = out / "theirs.safetensors"
    write_tensors(weights, timm.create_model("test_resnet", num_classes=2).state_dict())
    for words in (
        ["scan", scans, "--out", out / "scans.csv"],
        ["predict", scans, "--out", out / "p.csv"],
        ["measure", scans, "--out", out / "m.csv", "--outlines", out / "outlines"],
        ["triage", scans, "--out", out / "t.csv"],
        ["evaluate", out / "p.csv"],
        ["compare", out / "p.csv", out / "p.csv"],
        ["split", scans, "--out", out / "split.csv"],
        ["grades", scans, "--import", out / "typed.csv", "--out", out / "grades.csv"],
        ["agreement", scans, "--model", "moe"],
        ["report", scans, "--errors", "all", "--out", out / "errors.xlsx"],
        ["report", scans, "--patient", "1000", "--out", out / "patient.html"],
        ["validate", scans, "--out", out / "validation.html"],
        ["form", "--use", "four-classes", "--out", out / "form.toml"],
        ["outlines", scans, "--import", out / "outlines", "--reader", "Ann", "--out", out / "drawn"],
        [
            "import-model",
            weights,
            "--architecture",
            "test_resnet",
            "--classes",
            "CNV,NORMAL",
            "--out",
            out / "imported",
        ],
        ["export-model", out / "imported", "--out", out / "imported.onnx"],
        ["adapt", scans, "--out", out / "adapted"],
        ["train", scans, "--out", out / "run", *small],
        ["study", scans, "--recipe", "baseline", "--seeds", "1", "--out", out / "study", *small],
        ["resume", out / "study"],
    ):
        assert main([str(word) for word in words]) == 0, words
        print("ran", words[0])


def use_window(scans, out):
    from PySide6.QtCore import QEventLoop, QTimer
    from PySide6.QtWidgets import QApplication, QDialog

    from octreview.gui.options import Options
    from octreview.gui.shell.application import open_window
    from octreview.gui.shell.menus import Menus

    def wait(milliseconds):
        loop = QEventLoop()
        QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()

    application = QApplication([])
    assert main(["report", str(scans), "--errors", "all", "--out", str(out / "errors.pdf")]) == 0
    window = open_window(application, Options([], scans, reader="Ann"))
    while not (window.workspace and len(window.workspace.session.answered[window.workspace.session.first_model]) == 40):
        wait(50)
    window.tabs.setCurrentIndex(1)
    for page in range(window.workspace.analysis.tabs.count()):
        window.workspace.analysis.tabs.setCurrentIndex(page)
        wait(100)
    for action in [action for menu in window.findChild(Menus).all for action in menu.actions()]:
        window.tabs.setCurrentIndex(0)
        if action.text() and not any(words in action.text().replace("&", "") for words in NOT_TRIGGERED):
            action.trigger()
            wait(60)
            for dialog in window.findChildren(QDialog):
                dialog.reject()
    while window.isVisible():
        window.quit()
        wait(50)
    window.join()
    print("ran open")


def send_to_self():
    """This shows that whoever watches would have noticed."""
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        own.sendto(b"control", own.getsockname())


if __name__ == "__main__":
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    run_commands(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
    use_window(Path(sys.argv[1]), Path(sys.argv[2]))
    send_to_self()
