from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt

from octreview.models.card import seen_key
from octreview.scans.decode import read_frame


def analysis(app):
    app.control(Qt.Key.Key_2)
    app.until(lambda: app.space.analysis.up_to_date)
    return app.space.analysis


def test_a_click_lists_exactly_the_cells_scans(launch, synthetic):
    app = launch(synthetic).classified()
    counts = analysis(app).page.matrix.counts
    assert counts.sum() == 40
    for row, column in np.argwhere(counts):
        tab = analysis(app)
        item = tab.page.table.item(row, column)
        assert item.text() == str(counts[row, column])
        app.click(tab.page.table.viewport(), pos=tab.page.table.visualItemRect(item).center())
        listed = [app.space.session.entries[index] for index in app.space.scans.table.rows]
        expected = (tab.page.matrix.classes[row], tab.page.matrix.classes[column])
        assert [(entry.scan.label, entry.call(0)) for entry in listed] == [expected] * counts[row, column]
        assert app.space.review.isVisible()
    app.press(Qt.Key.Key_Escape)
    assert app.space.scans.table.rowCount() == 40


def test_row_shares_and_grades_as_the_reference(launch, scans):
    app = launch(scans).classified()
    app.press("4")
    tab = analysis(app)
    app.choose(tab.reference, "my grades")
    app.qtbot.keyClick(tab.page.shares, Qt.Key.Key_Space)
    app.until(lambda: tab.up_to_date)
    column = tab.page.matrix.classes.index(app.space.session.entries[0].call(0))
    assert (tab.page.table.item(3, column).text(), tab.page.table.item(0, 0).text()) == ("100.0%", "–")
    assert ">7 not graded<" in tab.basis.text()


def test_scans_the_model_learned_from_and_foreign_labels_are_left_out_and_counted(launch, scans, starter):
    learned = [seen_key(read_frame(path).digest) for path in (scans / "CNV").iterdir()]
    (scans / "DRUSEN").rename(scans / "AMD")
    app = launch(scans, [replace(starter, card=starter.card.model_copy(update={"seen": learned}))]).classified()
    tab = analysis(app)
    assert tab.page.matrix.counts.sum() == 4
    assert "2 AMD" in tab.basis.text() and "2 of patients the model learned from" in tab.basis.text()
    app.qtbot.keyClick(tab.unseen_only, Qt.Key.Key_Space)
    app.until(lambda: tab.page.matrix.counts.sum() == 6)


def test_every_cell_can_be_opened_from_the_keyboard(launch, synthetic):
    app = launch(synthetic).classified()
    tab = analysis(app)
    row, column = np.argwhere(tab.page.matrix.counts)[-1]
    app.control(Qt.Key.Key_Home)
    for key in [Qt.Key.Key_Down] * row + [Qt.Key.Key_Right] * column + [Qt.Key.Key_Return]:
        app.press(key)
    assert column > 0 and app.space.scans.controls.worklist.currentText().endswith(
        f"called {tab.page.matrix.classes[column]}"
    )
