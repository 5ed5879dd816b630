import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, Qt

from octreview.analysis.cohort import Subset
from octreview.analysis.curves import Dot, Line
from octreview.gui.analysis.plot import Plot
from octreview.models.card import seen_key
from octreview.scans.decoding.decode import read_frame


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
        listed = [app.space.session.entries[index] for index in app.space.state.scans.rows.indices]
        expected = (tab.page.matrix.classes[row], tab.page.matrix.classes[column])
        assert [(entry.scan.label, entry.call(app.model)) for entry in listed] == [expected] * counts[row, column]
        assert app.space.review.isVisible()
    app.press(Qt.Key.Key_Escape)
    assert app.space.list_panel.table.rowCount() == 40


def test_row_shares_and_grades_as_the_reference(launch, scans):
    app = launch(scans).classified()
    app.press("4")
    tab = analysis(app)
    app.choose(tab.reference, "my grades")
    app.qtbot.keyClick(tab.page.shares, Qt.Key.Key_Space)
    app.until(lambda: tab.up_to_date)
    column = tab.page.matrix.classes.index(app.space.session.entries[0].call(app.model))
    assert (tab.page.table.item(3, column).text(), tab.page.table.item(0, 0).text()) == ("100.0%", "–")
    assert ">7 not graded<" in tab.basis.text()


def test_scans_the_model_learned_from_and_foreign_labels_are_left_out_and_counted(launch, scans, starter):
    learned = [seen_key(read_frame(path).digest) for path in (scans / "CNV").iterdir()]
    (scans / "DRUSEN").rename(scans / "AMD")
    app = launch(scans, [replace(starter, card=starter.card.model_copy(update={"seen": learned}))]).classified()
    tab = analysis(app)
    assert tab.page.matrix.counts.sum() == 4
    assert "2 AMD" in tab.basis.text() and "2 whose patient the model learned from" in tab.basis.text()
    app.qtbot.keyClick(tab.unseen_only, Qt.Key.Key_Space)
    app.until(lambda: tab.page.matrix.counts.sum() == 6)


def test_every_cell_can_be_opened_from_the_keyboard(launch, synthetic):
    app = launch(synthetic).classified()
    tab = analysis(app)
    row, column = np.argwhere(tab.page.matrix.counts)[-1]
    app.control(Qt.Key.Key_Home)
    for key in [Qt.Key.Key_Down] * row + [Qt.Key.Key_Right] * column + [Qt.Key.Key_Return]:
        app.press(key)
    assert column > 0 and app.space.list_panel.controls.worklist.currentText().endswith(
        f"called {tab.page.matrix.classes[column]}"
    )


def page(app, name):
    tab = analysis(app)
    place = [tab.tabs.tabText(at) for at in range(tab.tabs.count())].index(name)
    app.click(tab.tabs, pos=tab.tabs.tabRect(place).center())
    app.until(lambda: tab.up_to_date and tab.page.isVisible())
    return tab.page


def counts_in(view):
    cells = ((row, column) for row in range(view.rowCount()) for column in range(view.columnCount()))
    return [item for cell in cells if (item := view.item(*cell)).font().underline()]


@pytest.mark.parametrize("name", ["Figures", "Experts", "Compare"])
def test_every_count_in_a_table_lists_that_many_scans(launch, scans, starter, name):
    app = launch(scans, [starter, replace(starter, card=starter.card.model_copy(update={"name": "Copy"}))]).classified()
    tables = page(app, name).tables.views
    places = [(view, item.row(), item.column()) for view in tables for item in counts_in(view)]
    assert places
    for view, *cell in places:
        analysis(app)
        shown = view.item(*cell).text()
        app.click(view.viewport(), pos=view.visualItemRect(view.item(*cell)).center())
        assert app.space.review.isVisible() and str(len(app.titles)) == shown


def test_the_figures_follow_the_filter_and_an_absent_class_is_undefined(launch, scans):
    app = launch(scans).classified()
    app.qtbot.keyClicks(app.space.list_panel.controls.search, "CNV")
    by_class = {row[0]: row[1:] for row in page(app, "Figures").tables.views[0].rows}
    assert [len(each.entries) for each in by_class["Scans"]] == [2, 0, 0, 0]
    assert by_class["Sensitivity"][1:] == by_class["AUROC"][1:] == ["undefined"] * 3


def test_the_operating_point_starts_at_the_models_calls_and_trades_one_class_for_the_other(launch, synthetic):
    app = launch(synthetic).classified()
    counts = analysis(app).page.matrix.counts
    curves = page(app, "Curves")

    def missed_after(key):
        app.qtbot.keyClick(curves.threshold, key)
        return [len(row[2].entries) for row in curves.costs.rows]

    usual, *ends = map(missed_after, (Qt.Key.Key_Shift, Qt.Key.Key_Home, Qt.Key.Key_End))
    assert usual == (counts.sum(1) - counts.diagonal())[[2, 0]].tolist()
    assert ends[0][0] <= usual[0] <= ends[1][0] and ends[0][1] >= usual[1] >= ends[1][1] and ends[0] != ends[1]


def test_the_lasso_lists_what_it_encloses_and_similar_scans_are_other_patients(launch, synthetic):
    app = launch(synthetic).classified()
    scan_map = page(app, "Map")
    viewport, places = scan_map.plot.viewport(), scan_map.map.places
    app.qtbot.wait(100)  # the view finds its range when it is first painted
    (left, right), (low, high) = scan_map.box.viewRange()
    across = np.sort(places[:, 0])
    middle = across[(gap := np.diff(across)[5:-5].argmax() + 5) : gap + 2].mean()
    corners = [(middle, low), (middle, high), (right, high), (right, low)]
    inside = viewport.rect().adjusted(4, 4, -4, -4)
    points = [scan_map.plot.mapFromScene(scan_map.box.mapViewToScene(QPointF(*each))) for each in corners]
    points = [QPoint(min(each.x(), inside.right()), min(max(each.y(), 4), inside.bottom())) for each in points]
    app.qtbot.mousePress(viewport, Qt.MouseButton.LeftButton, pos=points[0])
    for point in points[1:]:
        app.qtbot.wait(30)  # pyqtgraph drops moves that come faster
        app.qtbot.mouseMove(viewport, point)
    app.qtbot.mouseRelease(viewport, Qt.MouseButton.LeftButton, pos=points[-1])
    app.click(scan_map.list_enclosed)
    expected = [entry.title for entry, x in zip(scan_map.map.entries, places[:, 0], strict=True) if x > middle]
    assert left < middle and app.titles == expected
    app.listed().press("l")
    app.until(lambda: app.titles != expected)
    patients = [app.space.session.entries[index].scan.patient for index in app.space.state.scans.rows.indices]
    assert app.titles[0] == expected[0] and len(patients) == 21 and patients.count(patients[0]) == 1


def test_the_audit_finds_copies_conflicts_and_shared_patients(launch, scans, tmp_path):
    train = shutil.copytree(scans, tmp_path / "set" / "train")
    (test := tmp_path / "set" / "test" / "DME").mkdir(parents=True)
    for number, path in enumerate(train.glob("CNV/*")):
        shutil.copy(path, test / f"DME-71-{number}.png")
    Image.open(next(train.glob("DME/*"))).resize((400, 400)).save(test / "DME-2000-9.jpeg", quality=90)
    app = launch(tmp_path / "set").classified()
    app.click((audit := page(app, "Audit")).start)
    app.until(lambda: audit.tables.views)
    found = {name: [entry.scan.path for entry in own.entries] for name, _, own in audit.tables.views[0].rows}
    assert [len(paths) for paths in found.values()][:5] == [4, 2, 4, 6, 3]
    assert found["Copies with conflicting labels"] == found["Identical files"]
    assert "test/DME/DME-2000-9.jpeg" in found["Near-identical pictures"]
    assert found["Probable label errors"][0].startswith("test/DME/DME-71-")
    app.choose(analysis(app).reference, "my grades")
    assert not page(app, "Audit").tables.views[0].rows
    app.choose(analysis(app).reference, analysis(app).reference.itemText(0))
    assert page(app, "Audit").tables.views[0].rows


def test_a_search_narrows_the_figures_after_a_cell_was_opened(launch, synthetic):
    app = launch(synthetic).classified()
    table = analysis(app).page.table
    app.click(table.viewport(), pos=table.visualItemRect(table.item(0, 0)).center())
    assert analysis(app).page.matrix.counts.sum() == 40
    app.qtbot.keyClicks(app.space.list_panel.controls.search, "1001")
    assert analysis(app).page.matrix.counts.sum() == 2


def test_a_dot_on_a_curve_opens_its_scans(qtbot):
    qtbot.addWidget(plot := Plot("", "", ""))
    subset = Subset("Some", ["a", "b"])
    plot.show_lines([Line("", np.arange(2), np.arange(2), [Dot(0.5, 0.5, subset)])])
    dots = plot.getPlotItem().items[-1]
    with qtbot.waitSignal(plot.opened) as opened:
        dots.sigClicked.emit(dots, dots.points(), None)
    assert opened.args == [subset]
