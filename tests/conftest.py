import csv
import os
import shutil
import threading
from pathlib import Path

import pytest

from octreview.cache import Cache
from octreview.cli import main
from octreview.models.saved import SavedModel
from octreview.scans.synthetic import write_synthetic_folder

SHARED = Path(__file__).resolve().parents[2] / "shared"

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
try:
    import PySide6.QtWidgets  # noqa: F401
except ImportError:
    if os.environ.get("CI"):
        raise
    collect_ignore = ["gui"]

    def pytest_terminal_summary(terminalreporter):
        terminalreporter.write_line("The window was not tested: Qt cannot load. `octreview` says what is missing.")
else:
    pytest_plugins = ["pytestqt.plugin"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's own grades or cache, and none leaves a thread behind."""
    monkeypatch.setenv("OCTREVIEW_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    assert [thread.name for thread in threading.enumerate() if thread.name.startswith("octreview")] == []


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real scans in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """40 scans of 20 patients. Read-only by convention: use `scans` to change anything."""
    return write_synthetic_folder(tmp_path_factory.mktemp("synthetic"))


@pytest.fixture
def scans(synthetic, tmp_path):
    """A folder of its own with two scans of each class."""
    return shutil.copytree(synthetic, tmp_path / "scans", ignore=shutil.ignore_patterns("*-?00[1-9]-*"))


@pytest.fixture
def cache(home):
    cache = Cache()
    yield cache
    cache.close()


@pytest.fixture(scope="session")
def starter():
    return SavedModel.open("moe")


@pytest.fixture
def octreview(capsys):
    """Run a command that must succeed and give what it printed; with `fails`, give its one line of complaint."""

    def run(*arguments, fails=False):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert bool(status) == fails, printed.err
        if fails:
            assert printed.err.startswith("octreview: ") and printed.err.count("\n") == 1
        return printed.err if fails else printed.out

    return run


@pytest.fixture(scope="session")
def read_csv():
    def read(path):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    return read
