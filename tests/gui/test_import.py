import timm
from PySide6.QtCore import Qt
from safetensors.torch import save_file

from octreview.gui.actions.import_dialog import ImportDialog


def test_a_timm_network_is_described_mended_and_used_from_the_keyboard(launch, scans, tmp_path):
    save_file(timm.create_model("test_resnet", num_classes=3).state_dict(), tmp_path / "mine.safetensors")
    app = launch(scans).listed()
    app.menu("Import a timm network…")
    app.answer_file_dialog(tmp_path / "mine.safetensors")
    dialog = app.dialog(ImportDialog)
    app.qtbot.keyClicks(dialog.architecture, "test_resnet")
    app.qtbot.keyClicks(dialog.classes, "cnv, dme")
    app.qtbot.keyClick(dialog.classes, Qt.Key.Key_Return)
    app.until(lambda: "3 outputs, but 2 classes" in dialog.problem.text())
    app.qtbot.keyClicks(dialog.classes, ", normal")
    app.reopening(lambda: app.qtbot.keyClick(dialog.classes, Qt.Key.Key_Return))
    card = app.classified().space.session.cards[app.models[1]]
    assert (card.name, card.classes) == ("mine", ["CNV", "DME", "NORMAL"])
    assert all(entry.answer(app.models[1]) for entry in app.space.session.entries)
