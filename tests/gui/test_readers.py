import json
import re
import threading
from contextlib import closing

import numpy as np
import pytest
from PIL import Image, ImageDraw
from PySide6.QtCore import QAbstractListModel, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QComboBox,
    QInputDialog,
    QLabel,
    QLineEdit,
    QMessageBox,
    QWidget,
)
from sklearn.metrics import cohen_kappa_score

from octreview.cache import Cache
from octreview.gui.common.long_task import TaskDialog
from octreview.gui.common.table_dialog import TableDialog
from octreview.review.exchange.matching import ScanMatcher
from octreview.review.project.file import Project
from octreview.scans.corrections import ListingNotes
from octreview.training.runs.request import Request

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
            columns = [0] if isinstance(model, QAbstractListModel) else range(model.columnCount())
            cells = [model.index(row, column) for row in range(model.rowCount()) for column in columns]
            texts += [str(cell.data(role)) for cell in cells for role in (0, 3)]
    return "\n".join(texts)


def read_blind(app, mistakes):
    """Grade every scan as its folder says, but for `mistakes`. Gives the paths in the order they came."""
    order = []
    for _ in app.space.session.entries:
        order.append(app.space.state.on_screen.reading.scan.path)
        app.press(KEYS[mistakes.get(order[-1].split("-", 1)[1][:6], order[-1].split("/")[0])])
    return order


def unblind(app):
    app.menu("Blinded reading")
    assert app.window.role.blind
    app.click(next(each for each in app.dialog(QMessageBox).buttons() if each.text() == "&Show all"))


def test_a_blinded_double_reading_with_adjudication(launch, synthetic, tmp_path, octreview, read_csv, tiny):
    elsewhere = launch(synthetic, reader="Bo", blind=True, project=tmp_path / "bo.octreview").listed()
    second_order = read_blind(elsewhere, {"3000-1": "CNV", "3001-2": "CNV", "4000-1": "DRUSEN"})
    elsewhere.control(Qt.Key.Key_E, Qt.KeyboardModifier.ShiftModifier)
    elsewhere.answer_file_dialog(file := tmp_path / "bo.csv")
    elsewhere.until(file.exists)
    elsewhere.close()
    assert {(row["blind"], row["shown"], row["label"]) for row in read_csv(file)} == {("yes", "", "")}
    assert "synthetic" not in file.read_text("utf-8")

    app = launch(synthetic, reader="Ann").classified()
    for _ in range(2):
        app.menu("Merge a grades file…")
        app.answer_file_dialog(file)
        said = app.dismiss_message()
    assert said == "40 rows: 0 added, 40 already here. They are by Bo."
    app.until(lambda: app.space.review.notes.others.text() == "Bo: CNV")

    app.reopening(lambda: app.menu("Blinded reading"))
    app.control(Qt.Key.Key_2)
    hidden = r"synthetic|\d000|Bo\b|MoE|Patient|label |says|Analysis"
    assert not re.search(hidden, all_text(app.window)) and app.space.review.isVisible()
    app.control(Qt.Key.Key_H)
    assert app.dialog(TableDialog).rows[1:] == [] and "While you are blinded" in all_text(app.dialog(TableDialog))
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

    app.reopening(become_cy).reopening(lambda: unblind(app)).classified()
    app.menu("Agreement…")
    dialog = app.dialog(TableDialog)
    grades = [[entry.work.grades[name] for entry in app.space.session.entries] for name in ("Ann", "Bo")]
    assert dialog.rows[1][:4] == ["Ann and Bo", "40", "90.0%", f"{cohen_kappa_score(*grades):.3f}"]
    # Ann had the first scan in front of her before she was blinded.
    assert dialog.rows[1][-1] == "99%" and "Ann and MoE" in [row[0] for row in dialog.rows]
    app.reopening(lambda: app.click(dialog.buttons[0]))
    assert len(app.titles) == 4 and app.space.review.notes.others.text() == "Ann: DME  ·  Bo: CNV"
    for key in "1314":
        app.press(key)
    app.close()

    result = json.loads(octreview("agreement", synthetic, "--json"))
    assert (result["disputed"], result["undecided"]) == (4, 0)
    assert result["comparisons"][0]["kappa"]["value"] == pytest.approx(cohen_kappa_score(*grades))
    with_model = json.loads(octreview("agreement", synthetic, "--json", "--model", "moe"))["comparisons"]
    assert next(each["blind"] for each in with_model if each["between"] == "adjudicated and MoE") == 71 / 80
    request = Request(synthetic, tmp_path / "run", settings=tiny, reference="adjudicated")
    with closing(Cache()) as cache:
        changed = [
            scan.path
            for scan in request.labelled_scans(cache, ListingNotes())[1]
            if not scan.path.startswith(scan.label)
        ]
    assert changed == ["DRUSEN/DRUSEN-3001-2-synthetic.png"]
    app = launch(synthetic, reader="Cy").classified()
    app.control(Qt.Key.Key_2)
    app.choose(app.space.analysis.reference, "the adjudicated grades")
    app.until(lambda: app.space.analysis.up_to_date)
    assert app.space.analysis.page.matrix.counts.sum(1).tolist() == [11, 10, 9, 10]


def test_blinding_outlasts_a_restart_and_hides_burnt_in_names(launch, tmp_path, slices):
    picture = Image.fromarray(slices[0])
    ImageDraw.Draw(picture).text((20, 20), "EXAMPLE, PATIENT", fill=255, font_size=20)
    picture.save(tmp_path / "named.png")
    app = launch(tmp_path / "named.png").listed()
    assert app.space.review.viewer.image.image[20:45, 20:200].max() == 255
    app.reopening(lambda: app.menu("Blinded reading")).close()
    app = launch(tmp_path / "named.png").listed()
    assert app.space.session.role.blind
    for key in "cg":
        app.press(key)
    review = app.space.review
    app.until(lambda: review.second.viewer.image.image is not None and review.thumbnails.images)
    for shown in (review.viewer.image.image, review.second.viewer.image.image):
        assert shown[20:45, 20:200].max() < 100 and np.array_equal(shown[150:], slices[0][150:])
    thumbnail = review.thumbnails.images[0]
    assert max(thumbnail.pixelColor(x, y).red() for x in range(130) for y in range(35)) < 100


def test_a_plain_restart_keeps_the_reader_and_a_regrade_after_unblinding_is_not_blind(launch, scans):
    launch(scans, reader="Cy", blind=True).listed().close()
    app = launch(reader="").listed()
    assert (app.window.role.reader, app.window.role.blind) == ("Cy", True)
    app.reopening(app.answer_text_dialog).press("1")
    app.press(Qt.Key.Key_Up)
    app.press("2")
    app.reopening(lambda: unblind(app)).reopening(lambda: app.menu("Blinded reading"))
    app.press(Qt.Key.Key_Up)
    app.press("3")
    app.press("3")
    assert [each.blind for each in Project().history()] == [1, 1, 0, 1]


def test_a_blinded_readers_file_tells_identical_scans_apart(launch, scans, tmp_path, octreview, read_csv):
    (scans / "DME" / "twin.png").write_bytes(next((scans / "CNV").iterdir()).read_bytes())
    app = launch(scans, blind=True, project=tmp_path / "own.octreview").listed()
    for _ in app.grades:
        app.press(KEYS[app.space.state.on_screen.reading.scan.path.split("/")[0]])
    app.menu("Export grades…")
    app.answer_file_dialog(file := tmp_path / "own.csv")
    app.until(file.exists)
    octreview("grades", scans, "--import", file, "--out", merged := tmp_path / "merged.csv")
    assert [row["grade"] == row["path"].split("/")[0] for row in read_csv(merged)] == [True] * 9


def test_keys_go_back_to_a_sample_that_esc_does_not_end(launch, scans):
    app = launch(scans, blind=True).listed()
    app.choose(app.space.list_panel.controls.worklist, "Random sample")
    app.space.list_panel.controls.sample_size.setFocus()
    app.control(Qt.Key.Key_A)
    for key in ("3", Qt.Key.Key_Return, "1", Qt.Key.Key_Escape):
        app.press(key)
    assert len(app.titles) == 3 and app.grades.count("CNV") == 1


def test_the_next_reader_gets_the_same_sample_and_another_folder_ends_adjudicating(launch, synthetic, scans):
    app = launch(synthetic, reader="Ann", blind=True).listed()
    app.choose(app.space.list_panel.controls.worklist, "Random sample")
    app.space.list_panel.controls.sample_size.setValue(7)
    assert len(app.reopening(lambda: app.window.reader.change(reader="Bo")).titles) == 7
    app.reopening(lambda: app.menu("Adjudicate")).reopening(lambda: app.window.open_folder(scans))
    assert not app.space.session.role.adjudicating and len(app.titles) == 8


def test_a_model_that_is_still_classifying_has_no_row_of_agreement(launch, scans, gate):
    app = launch(scans).listed()
    app.press("1")
    app.menu("Agreement…")
    dialog = app.dialog(TableDialog)
    gate.set()
    assert "Still classifying, so without rows: MoE" in dialog.note.text() and not dialog.rows[1:]


def test_a_blinded_start_asks_for_a_name_and_shows_or_exports_nobodys_work_without_one(launch, scans):
    first = launch(scans, reader="Ann", blind=True).listed()
    first.press("1")
    first.close()
    app = launch(scans, reader="").listed()
    app.dialog(QInputDialog).reject()
    app.activate()
    assert not any(app.grades) and not app.action("Export grades…").isEnabled()
    app.press("2", wait=False)
    assert app.reopening(lambda: app.answer_text_dialog("ann")).grades[0] == "CNV"
    assert "not saved" in all_text(app.window) and len(Project().history()) == 1


def test_a_blinded_start_without_a_name_blinds_only_the_reader_who_answers(launch, scans):
    launch(scans, reader="Ann").listed().close()
    app = launch(scans, reader="", blind=True).listed()
    app.reopening(lambda: app.answer_text_dialog("Bo")).close()
    assert [launch(reader=name).window.role.blind for name in ("Ann", "Bo")] == [False, True]


@pytest.mark.parametrize(("name", "is_blind"), [("Ann", True), ("Cy", False)])
def test_a_shared_login_shows_nothing_in_the_open_until_it_knows_who_is_there(launch, scans, name, is_blind):
    launch(scans, reader="Ann", blind=True).listed().close()
    launch(scans, reader="Cy").listed().close()
    app = launch(scans, reader="").listed()
    assert app.space.session.role.blind
    role = app.reopening(lambda: app.answer_text_dialog(name)).space.session.role
    assert (role.reader, role.blind) == (name, is_blind)
    app.close()
    assert [launch(reader=name).window.role.blind for name in ("Ann", "Cy")] == [True, False]


@pytest.mark.parametrize(("typed", "reader"), [("", "Anna"), ("Ann", "Ann")])
def test_one_enter_takes_the_name_on_offer_or_just_what_was_typed(launch, scans, typed, reader):
    launch(scans, reader="Anna").listed().close()
    app = launch(scans, reader="").listed()
    app.press("1", wait=False)
    dialog = app.dialog(QInputDialog)
    app.until(dialog.isActiveWindow)
    app.qtbot.keyClicks(dialog.focusWidget(), typed)
    app.qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
    assert (app.window.role.reader, app.window.role.confirmed) == (reader, True)
    app.listed()


def test_a_merge_shows_its_progress_and_adds_nothing_once_cancelled(launch, scans, tmp_path, monkeypatch):
    (file := tmp_path / "bo.csv").write_text("path,reader,grade\nCNV/CNV-1000-1-synthetic.png,Bo,DME\n")
    go_on, match = threading.Event(), ScanMatcher.match
    monkeypatch.setattr(ScanMatcher, "match", lambda *arguments: go_on.wait(60) and match(*arguments))
    app = launch(scans, blind=True).listed()
    app.window.readers.merge(app.space)
    app.answer_file_dialog(file)
    dialog = app.dialog(TaskDialog)
    app.until(lambda: dialog.task.step[0] == "Finding the scans")
    app.click(dialog.cancel)
    go_on.set()
    app.close()
    assert not Project().history()


def test_no_key_is_recorded_for_the_reader_before_while_the_folder_opens_again(launch, scans, monkeypatch):
    app = launch(scans, reader="Ann").listed()
    monkeypatch.setattr(app.window.opener, "reopen", lambda: None)
    app.window.reader.hand_over("Bo")
    assert app.window.reader_button.text() == "Reader: Bo"
    for key in "1x":
        app.qtbot.keyClick(app.window, key)
    app.listed()
    assert not Project().history()


def test_blinding_from_the_training_tab_hides_the_open_folder_at_once(launch, scans, monkeypatch):
    app = launch(scans).listed()
    monkeypatch.setattr(app.window.opener, "reopen", lambda: None)
    app.control(Qt.Key.Key_3)
    app.menu("Blinded reading")
    assert app.window.role.blind and not app.space.isVisible()
