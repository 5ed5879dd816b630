import csv
import json
import os
import shutil
import threading
from itertools import count
from pathlib import Path

import pytest
import timm
import torch

from octreview.cache import Cache
from octreview.cli import main
from octreview.models.pretrained import stand_in
from octreview.models.saved import SavedModel
from octreview.models.weights import write_tensors
from octreview.scans.folder import ScanFolder
from octreview.scans.synthetic import write_synthetic_folder
from octreview.training.recipe import load_recipe
from octreview.training.run import train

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
def backbone(tmp_path, monkeypatch):
    """Put random weights where a timm network's ImageNet weights are looked for, and give its name."""
    monkeypatch.setenv("OCTREVIEW_WEIGHTS", str(tmp_path / "weights"))

    def stand_in_for(name="test_resnet.r160_in1k", seed=0):
        torch.manual_seed(seed)
        write_tensors(stand_in(name), timm.create_model(name).state_dict())
        return name

    return stand_in_for


@pytest.fixture
def train_small(synthetic, backbone, tmp_path):
    """Run a cascade or CNN recipe with a tiny backbone on small pictures."""
    name, runs = backbone(), count()

    def run(recipe, *settings, path=synthetic):
        small = [f"network.backbone={name}", "network.input_size=128", "autoencoder.epochs=1", "heads.epochs=3"]
        folder, out = ScanFolder(path), tmp_path / f"run-{next(runs)}"
        return train(folder, folder.scans(), load_recipe(recipe, [*small, *settings]), out, "cpu"), out

    return run


@pytest.fixture(scope="session")
def events():
    def read(run, kind):
        lines = map(json.loads, (run / "events.jsonl").read_text().splitlines())
        return [event for event in lines if event["event"] == kind]

    return read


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
