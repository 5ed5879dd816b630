import json
import re
from contextlib import closing

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QAbstractItemView, QComboBox, QInputDialog, QLabel, QLineEdit, QWidget
from sklearn.metrics import cohen_kappa_score

from octreview.cache import Cache
from octreview.gui.table_dialog import TableDialog
from octreview.review.project import Project
from octreview.scans.layout import Findings
from octreview.training.request import Request

KEYS = {"CNV": "1", "DME": "2", "DRUSEN": "3", "NORMAL": "4"}


def all_text(window):
    texts = [window.windowTitle()]
    for widget in filter(QWidget.isVisible, window.findChildren(QWidget)):
        texts += [widget.toolTip(), widget.accessibleName()]
        if isinstance(widget, QLabel | QLineEdit | QAbstractButton):
            texts.append(widget.text())
        if isinstance(widget, QComboBox):
            texts += map(widget.itemText, range(widget.count()))
        if isinstance(widget, QAbstractItemView):
            model = widget.model()
            cells = [
                model.index(row, column) for row in range(model.rowCount()) for column in range(model.columnCount())
            ]
            texts += [str(cell.data(role)) for cell in cells for role in (0, 3)]
    return "\n".join(texts)


def read_blind(app, mistakes):
    """Grade every scan as its folder says, but for `mistakes`. Gives the paths in the order they came."""
    order = []
    for _ in app.space.session.entries:
        order.append(app.space.current.reading.scan.path)
        app.press(KEYS[mistakes.get(order[-1].split("-", 1)[1][:6], order[-1].split("/")[0])])
    return order


def test_a_blinded_double_reading_with_adjudication(launch, synthetic, tmp_path, octreview, read_csv, tiny):
    elsewhere = launch(synthetic, reader="Bo", blind=True, project=tmp_path / "bo.octreview").listed()
    second_order = read_blind(elsewhere, {"3000-1": "CNV", "3001-2": "CNV", "4000-1": "DRUSEN"})
    elsewhere.control(Qt.Key.Key_E, Qt.KeyboardModifier.ShiftModifier)
    elsewhere.answer_file_dialog(file := tmp_path / "bo.csv")
    elsewhere.until(file.exists)
    elsewhere.close()
    assert {(row["blind"], row["shown"], row["label"]) for row in read_csv(file)} == {("yes", "", "")}

    app = launch(synthetic, reader="Ann").classified()
    for _ in range(2):
        app.menu("Merge a grades file…")
        app.answer_file_dialog(file)
        said = app.dismiss_message()
    assert said == "40 rows: 0 added, 40 already here."
    app.until(lambda: app.space.review.notes.others.text() == "Bo: CNV")

    app.reopening(lambda: app.menu("Blinded reading"))
    app.control(Qt.Key.Key_2)
    hidden = r"synthetic|\d000|Bo\b|MoE|Patient|label |says|Analysis"
    assert not re.search(hidden, all_text(app.window)) and app.space.review.isVisible()
    app.control(Qt.Key.Key_H)
    assert app.dialog(TableDialog).rows[1:] == []
    app.dialog(TableDialog).reject()
    app.activate()
    first_order = read_blind(app, {"1002-1": "DME"})
    assert (
        sorted(first_order) == sorted(second_order)
        and len({*map(tuple, (first_order, second_order, sorted(first_order)))}) == 3
    )

    def become_cy():
        app.menu("Change reader…")
        app.dialog(QInputDialog).setTextValue("Cy")
        app.dialog(QInputDialog).accept()

    app.reopening(become_cy).reopening(lambda: app.menu("Blinded reading")).classified()
    app.menu("Agreement…")
    dialog = app.dialog(TableDialog)
    grades = [[entry.work.grades[name] for entry in app.space.session.entries] for name in ("Ann", "Bo")]
    assert dialog.rows[1][:4] == ["Ann and Bo", "40", "90.0%", f"{cohen_kappa_score(*grades):.3f}"]
    assert dialog.rows[1][-1] == "100%" and "Ann and MoE" in [row[0] for row in dialog.rows]
    app.reopening(lambda: app.click(dialog.buttons[0]))
    assert len(app.titles) == 4 and app.space.review.notes.others.text() == "Ann: DME  ·  Bo: CNV"
    for key in "1314":
        app.press(key)
    app.close()

    result = json.loads(octreview("agreement", synthetic, "--json"))
    assert (result["disputed"], result["undecided"]) == (4, 0)
    assert result["comparisons"][0]["kappa"]["value"] == pytest.approx(cohen_kappa_score(*grades))
    request = Request(synthetic, tmp_path / "run", settings=tiny, reference="adjudicated")
    with closing(Cache()) as cache:
        changed = [
            scan.path for scan in request.labelled_scans(cache, Findings())[1] if not scan.path.startswith(scan.label)
        ]
    assert changed == ["DRUSEN/DRUSEN-3001-2-synthetic.png"]
    app = launch(synthetic, reader="Cy").classified()
    app.control(Qt.Key.Key_2)
    app.choose(app.space.analysis.reference, "the adjudicated grades")
    app.until(lambda: app.space.analysis.up_to_date)
    assert app.space.analysis.confusion.counts.sum(1).tolist() == [11, 10, 9, 10]


def test_blinding_outlasts_a_restart_and_a_grade_once_given_in_the_open_is_never_blind(launch, scans):
    app = launch(scans).classified()
    app.press("2")
    app.reopening(lambda: app.menu("Blinded reading")).close()
    app = launch(scans).listed()
    assert app.space.session.role.blind
    app.choose(app.space.scans.controls.worklist, "Graded")
    app.press("1")
    app.choose(app.space.scans.controls.worklist, "Not graded")
    app.press("1")
    assert [(each.blind, each.worklist) for each in Project().history()] == [
        (0, "All scans"),
        (0, "Graded"),
        (1, "Not graded"),
    ]
