"""The window names its device, says when work falls back, and can check the computer."""

from PySide6.QtWidgets import QApplication, QPushButton

from octreview.gui.common.long_task import TaskDialog
from octreview.gui.common.page_dialog import PageDialog
from octreview.gui.shell import device_status


def test_the_status_bar_names_the_device_before_any_folder_and_after_a_restart(launch, device):
    expected = "Device: CPU" if device == "cpu" else "Device: GPU"
    app = launch(device=device)
    app.until(lambda: app.window.device.name.text().startswith(expected))
    assert app.window.device.name.isVisible() and not app.window.device.isVisible()
    app.close()
    assert launch(device=device).window.device.name.text().startswith(expected)


def test_a_folder_that_needs_no_model_does_not_load_torch_to_name_the_device(launch, scans, monkeypatch):
    imports = []
    monkeypatch.setattr(device_status, "import_torch", lambda: imports.append("torch"))
    monkeypatch.setattr(device_status, "REFRESH_MS", 60_000)  # so that none comes before the folder has opened
    app = launch(scans, blind=True).listed()
    app.window.device._refresh()
    app.close()
    assert not imports and app.window.device.name.text() == "Device: not in use yet"


def test_a_failing_gpu_is_announced_and_the_cpu_is_named(launch, scans, stand_in_driver):
    def fail(operator, arguments):
        raise RuntimeError("CUDA error: unspecified launch failure")

    stand_in_driver.before_each_operator = fail
    app = launch(scans).classified()
    status = app.window.device
    app.until(lambda: status.isVisible() and status.name.text() == "Device: CPU")
    assert "launch failure" in status.notices.text() and "goes on with the CPU" in status.name.toolTip()
    app.click(status.dismiss)
    assert not status.isVisible() and status.name.isVisible()


def test_the_help_menu_shows_the_checks_report_to_copy(launch):
    app = launch(device="cuda:99")
    app.menu("Check this computer…")
    dialog = app.dialog(PageDialog)
    assert "FAULT  There is no device 'cuda:99'" in dialog.page.toPlainText()
    app.click(next(each for each in dialog.findChildren(QPushButton) if each.text() == "Copy"))
    assert QApplication.clipboard().text().startswith("octreview ")


def test_cancelling_the_check_ends_its_process(launch, no_process_left):
    app = launch(device="cpu")
    app.menu("Check this computer…")
    dialog = app.dialog(TaskDialog)
    app.until(no_process_left)
    app.click(dialog.cancel)
    app.until(lambda: not no_process_left())
    assert not app.window.findChildren(PageDialog)
