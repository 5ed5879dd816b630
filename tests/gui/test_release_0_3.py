"""The window starts from the settings, the project and the models that release 0.3.0 left."""

import shutil
from pathlib import Path

from made_up_weights import fill_in_weights

from octreview.gui.common.preferences import Preferences

SAMPLES = Path(__file__).parents[1] / "samples"


def test_the_reader_their_blinding_their_folder_and_their_models_are_kept(launch, home, tmp_path, monkeypatch):
    folder = fill_in_weights(shutil.copytree(SAMPLES / "models-0.3", tmp_path / "sample"))
    monkeypatch.setenv("OCTREVIEW_WEIGHTS", str(folder / "weights"))
    settings = (SAMPLES / "project-0.3" / "settings.ini").read_text().replace("FOLDER", folder.as_posix())
    (home / "data").mkdir(parents=True)
    (home / "data" / "settings.ini").write_text(settings)
    app = launch(models=[], reader="").listed()
    assert (app.window.role.reader, app.window.role.blind) == ("Bo", True)
    assert Preferences().folder(None) == folder / "scans"
    assert app.reopening(app.answer_text_dialog).window.role.confirmed
    app.reopening(lambda: app.window.reader.change(blind=False)).classified()
    assert [model.folder.name for model in app.window.in_use.models] == ["adapted-moe", "cascade"]
    assert [len(app.space.session.answered[model]) for model in app.models] == [2, 2]


def test_the_grades_show_and_grading_goes_on(launch, tmp_path, read_csv):
    folder = shutil.copytree(SAMPLES / "project-0.3", tmp_path / "sample")
    rows = read_csv(folder / "grades.csv")
    then = {row["path"]: row["grade"] for row in rows if (row["reader"], row["role"]) == ("Ann", "reader")}
    app = launch(folder / "scans", reader="Ann", project=folder / "project.octreview").listed()
    assert app.grades == [then.get(name, "") for name in ("a.png", "b.png", "c.png")] and any(app.grades)
    app.space.state.scans.go_to(0)
    app.listed().press("5")
    assert app.grades[0] == "AMD"
