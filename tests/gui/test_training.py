import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest
from outlined import TINY, write_outlined_folder
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QMessageBox

from octreview.gui.training.dialog import TrainingDialog
from octreview.jobs.worker import attempt
from octreview.review.project.file import Project
from octreview.review.project.record import Record
from octreview.scans.decoding.decode import read_frame
from octreview.support.parallel import no_progress
from octreview.support.tables import read_table
from octreview.training.runs.request import Request
from octreview.training.runs.run_folder import RunFolder, State

pytestmark = pytest.mark.usefixtures("no_process_left")


def retype(app, line, text):
    line.selectAll()
    app.qtbot.keyClicks(line, text)


def settled(app, dialog):
    app.until(lambda: dialog.settled)
    return dialog


def open_dialog(app, recipe="default", *settings):
    app.control(Qt.Key.Key_T)
    dialog = app.dialog(TrainingDialog)
    app.choose(dialog.form.method, recipe)
    settled(app, dialog)
    app.click(dialog.form.advanced_link)
    for key, _, text in (setting.partition("=") for setting in settings):
        field = dialog.form.advanced.fields[key]
        if isinstance(field, QCheckBox):
            app.qtbot.keyClick(field, Qt.Key.Key_Space)
        else:
            (app.choose if isinstance(field, QComboBox) else partial(retype, app))(field, text)
    app.choose(dialog.form.device, "CPU")
    return settled(app, dialog)


def start(app, dialog):
    out = settled(app, dialog).preview.request.out
    app.click(dialog.start)
    app.activate()
    app.until(lambda: app.window.training.runs.current == out)
    return app.window.training.page, RunFolder(out)


def points(page, title):
    view = page.grid.views.get(title)
    return [len(item.xData) for item in view.plot.listDataItems()] if view and view.isVisible() else []


def test_from_the_dialog_to_live_points_to_new_predictions_with_the_moe(launch, synthetic, tiny):
    app = launch(synthetic).classified()
    before = app.space.session.entries[0].predictions[app.model].probabilities.tolist()
    dialog = open_dialog(app, "default", *tiny, "schedule.min_updates=400", "schedule.cycles=100")
    assert dialog.pane.scans.text() == "40 scans of 20 patients"
    assert dialog.pane.updates.text() == "600 updates of 8 scans in 100 cycles"
    assert dialog.pane.picture.blocks == {name: [6] for name in ("CNV", "DME", "DRUSEN", "NORMAL")}
    pairs = dialog.pane.augmentation.pairs
    app.until(lambda: pairs.columns)
    assert [name for name, _ in pairs.columns] == ["CNV", "DME", "DRUSEN", "NORMAL"]
    assert all(framed != augmented for _, (framed, augmented) in pairs.columns)
    page, run = start(app, dialog)

    app.until(lambda: len(points(page, "Router 3 shares, %")) == 4 and "scans a second" in page.status.text())
    first = points(page, "Loss")
    app.until(lambda: points(page, "Loss") > first)
    assert run.state().phase == "running" and not page.use.isVisible() and "Cycle 1" in page.log.toPlainText()
    assert len(points(page, "Validation sensitivity, %")) == 4 and points(page, "Learning rate")
    app.click(page.stop)
    app.until(page.use.isVisible)
    assert "Balanced accuracy" in page.status.text() and "Against the starter" in page.comparison.text()
    assert points(page, "Loss")[1] == points(page, "Validation macro-F1, %")[0]
    app.click(page.use)
    app.until(lambda: app.space.session.cards[app.model].name == "default-1")
    assert app.classified().space.review.isVisible() and app.space.session.cards[app.model].stopped_early
    assert app.space.session.entries[0].predictions[app.model].probabilities.tolist() != before

    app.close()
    assert [model.card.name for model in launch(models=[]).window.in_use.models] == ["default-1"]


def test_a_cascade_outlives_the_window_and_is_used_from_the_next(launch, synthetic, backbone):
    app = launch(synthetic).listed()
    small = (f"network.backbone={backbone()}", "network.input_size=64", "autoencoder.epochs=1000", "heads.epochs=3")
    page, run = start(app, open_dialog(app, "cascade-paper", *small))
    app.until(lambda: points(page, "Autoencoder loss") and page.picture.isVisible())
    (first,) = points(page, "Autoencoder loss")
    app.close()

    app = launch(synthetic).listed()
    app.control(Qt.Key.Key_3)
    page = app.window.training.page
    app.until(lambda: points(page, "Autoencoder loss") > [first])
    assert run.state().phase == "running"
    app.click(page.stop)
    app.until(lambda: page.use.isVisible() and points(page, "Stage two MLP loss") == [3])
    app.click(page.use)
    app.until(lambda: len(app.space.session.cards) == 2)
    assert all(app.models[1] in entry.predictions for entry in app.classified().space.session.entries)
    assert app.space.review.side.panels[1].explanation.first.values["ABNORMAL"] is not None


def test_a_study_can_be_cancelled_and_resumed_to_its_tables_and_its_models_compared(launch, synthetic, tiny):
    app = launch(synthetic).listed()
    dialog = open_dialog(app, "default", *tiny, "schedule.cycles=1")
    retype(app, dialog.form.seeds, "1, 2")
    assert settled(app, dialog).command.toPlainText().startswith("octreview study")
    retype(app, dialog.form.seeds, "1")
    next(action for action in dialog.form.others.menu().actions() if action.text() == "baseline").trigger()
    page, _ = start(app, dialog)
    app.click(page.cancel)
    app.until(lambda: "2 cancelled" in page.status.text())
    app.click(page.resume)
    app.until(lambda: page.tables.isVisible() and "default minus each other" in page.tables.toPlainText())
    app.reopening(lambda: app.click(page.use_all))
    assert [card.name for card in app.space.session.cards.values()] == ["default-seed-1", "baseline-seed-1"]
    app.control(Qt.Key.Key_3)
    app.press(Qt.Key.Key_Down)
    app.until(lambda: page.use.isVisible() and page.use.text() == "In use")


def test_the_command_shown_makes_the_same_run(launch, synthetic, tiny, octreview, tmp_path):
    app = launch(synthetic).listed()
    dialog = open_dialog(app, "default", *tiny, "schedule.cycles=1", "loss.kind=focal", "card.name=Ann's $model")
    retype(app, dialog.form.seeds, "5")
    app.choose(dialog.form.start, "Fine-tune MoE (starter)")
    prepared = settled(app, dialog).preview.first
    octreview(*shlex.split(dialog.command.toPlainText())[1:])
    run = RunFolder(dialog.preview.request.out)
    assert run.recipe == prepared.recipe and (run.recipe.seed, run.recipe.start_from) == (5, "moe")
    assert run.recipe.card.name == "Ann's $model" and (run.data()[1][0].subsets == prepared.parts[0].subsets).all()


@pytest.mark.parametrize(
    ("dropped", "cause"),
    [(("DME", "DRUSEN", "NORMAL"), "two classes or more"), (("*-100[012]-*",), "CNV has only 2 of the 3 patients")],
)
def test_meaningless_training_is_refused_with_its_cause(launch, synthetic, tmp_path, dropped, cause):
    app = launch(shutil.copytree(synthetic, tmp_path / "data", ignore=shutil.ignore_patterns(*dropped))).listed()
    dialog = open_dialog(app)
    assert cause in dialog.pane.problem.text() and not dialog.start.isEnabled()


def test_without_labels_it_takes_grades_and_without_patients_it_needs_consent(launch, synthetic, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    sources = {data / f"{number}.png": path for number, path in enumerate(sorted(synthetic.glob("*/*")))}
    for copy, path in sources.items():
        shutil.copy(path, copy)
    app = launch(data).listed()
    dialog = open_dialog(app)
    assert "No readable scan has a label" in dialog.pane.problem.text()
    dialog.reject()
    app.activate()

    for copy, path in sources.items():
        file = read_frame(copy)
        Project().add(Record(str(data), copy.name, str(copy), 0, file.digest, file.size, "Ann", path.parent.name))
    dialog = open_dialog(app)
    assert dialog.form.reference.currentText() == "Grades by Ann"
    assert "name no patient" in dialog.pane.problem.text() and not dialog.start.isEnabled()
    app.qtbot.keyClick(dialog.pane.by_scan, Qt.Key.Key_Space)
    assert settled(app, dialog).start.isEnabled() and "may share patients" in dialog.pane.warning.text()
    assert "--reference Ann" in dialog.command.toPlainText()


def test_a_wrong_advanced_value_is_named(launch, synthetic):
    dialog = open_dialog(launch(synthetic).listed(), "default", "optimiser.learning_rate=fast")
    assert "optimiser.learning_rate" in dialog.pane.problem.text() and not dialog.start.isEnabled()


def test_runs_from_elsewhere_and_from_release_0_1_are_overlaid_and_a_failure_shows(
    launch, synthetic, tmp_path, set_up, tiny
):
    old = shutil.copytree(Path(__file__).parents[1] / "samples" / "run-0.1", tmp_path / "old")
    new = set_up(synthetic, tmp_path / "new", "default", *tiny, "schedule.cycles=3")
    attempt(new, "cpu")
    app = launch()
    app.control(Qt.Key.Key_3)
    tab = app.window.training
    for path in (old, new.path):
        app.click(tab.add)
        app.answer_file_dialog(path)
        app.until(lambda path=path: tab.runs.current == path and points(tab.page, "Loss"))
        app.qtbot.keyClick(tab.runs, Qt.Key.Key_Space)
    app.until(lambda: points(tab.page, "Validation macro-F1, %") == [3, 2])
    shutil.rmtree(new.path)
    app.until(lambda: "is gone" in tab.page.warnings.text())
    app.click(tab.page.remove)
    app.until(lambda: list(tab.runs.rows) == [old])
    app.click(tab.add)
    app.answer_file_dialog(synthetic)
    assert "neither a run nor a study" in app.dismiss_message()


def test_one_click_opens_a_runs_errors_with_its_own_folder_and_labels(launch, synthetic, tmp_path, tiny, cache):
    table = tmp_path / "labels.csv"
    rows = (f"{path.name},{'NORMAL' if 'NORMAL' in path.name else 'SICK'}\n" for path in synthetic.glob("*/*"))
    table.write_text("file,label\n" + "".join(rows))
    run = RunFolder(tmp_path / "mine")
    Request(synthetic, run.path, settings=(*tiny, "schedule.cycles=1"), table=str(table)).set_up(cache, no_progress)
    attempt(run, "cpu")
    app = launch()
    app.control(Qt.Key.Key_3)
    app.click(app.window.training.add)
    app.answer_file_dialog(run.path)
    app.until(app.window.training.page.errors.isVisible)
    app.click(app.window.training.page.errors)
    analysis = app.classified().space.analysis
    app.until(lambda: analysis.isVisible() and analysis.up_to_date and analysis.cohort)
    assert [card.name for card in app.space.session.cards.values()] == ["MoE", "mine"]
    assert analysis.cohort.question.card.name == "mine"
    tested = {row.cells["path"] for row in read_table(run.test_predictions, ["path"]).rows}
    assert {entry.scan.path for entry in analysis.cohort.entries} == tested
    assert {entry.scan.label for entry in analysis.cohort.entries} == {"NORMAL", "SICK"}
    app.control(Qt.Key.Key_3)
    assert app.window.training.page.use.isEnabled()
    app.close()
    assert [model.card.name for model in launch().window.in_use.models] == ["MoE"]


def test_resuming_after_the_labels_have_changed_asks_first(launch, synthetic, tmp_path, set_up, tiny):
    scans = shutil.copytree(synthetic, tmp_path / "scans")
    run = set_up(scans, tmp_path / "run", "default", *tiny)
    run.set_state(State(phase="cancelled"))
    (scans / "labels.csv").write_text("file,label\nCNV-1000-1-synthetic.png,DME\n")
    app = launch()
    app.control(Qt.Key.Key_3)
    app.click(app.window.training.add)
    app.answer_file_dialog(run.path)
    app.until(app.window.training.page.resume.isVisible)
    app.click(app.window.training.page.resume)
    question = app.dialog(QMessageBox)
    assert "was CNV, and is now DME" in question.text()
    question.reject()
    assert run.state().phase == "cancelled"


def test_a_segmenter_is_trained_from_the_dialog_with_its_own_plots_and_then_used(launch, tmp_path):
    app = launch(write_outlined_folder(tmp_path / "outlined")).listed()
    dialog = open_dialog(app, "segmenter-from-imagenet", *TINY, "schedule.min_updates=4")
    assert dialog.pane.updates.text() == "4 updates of 4 scans in 2 cycles"
    assert "With lines" in dialog.pane.table.text()
    assert dialog.form.advanced.fields["saved_bits"].currentText() == "16"
    assert "masks.irf" in dialog.form.advanced.fields and "loss.kind" not in dialog.form.advanced.fields
    page, _ = start(app, dialog)
    app.until(page.use.isVisible)
    assert points(page, "Validation Dice")[0] == 2 and points(page, "Loss") == [4, 2]
    assert "IRF Dice" in page.status.text()
    app.click(page.use)
    app.until(lambda: app.window.in_use.segmenter and app.window.in_use.segmenter.card.name.startswith("segmenter-"))
