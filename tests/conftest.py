import csv
import functools
import gc
import json
import os
import shutil
import socket
import threading
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

# Before torch reads it. Side by side, processes with one thread each get most done.
os.environ.update({"OMP_NUM_THREADS": "1"} if "PYTEST_XDIST_WORKER" in os.environ else {})
# The workers and their children then reuse large blocks of memory, which saves a fifth of their time on Linux.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**28))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**29))

import imagecodecs
import numpy as np
import psutil
import pytest
import simulated_graphs
import stand_in_gpu
import timm
import torch
from pydicom import Dataset, dcmwrite, uid
from pydicom.encaps import encapsulate
from remembered_answers import SharedRunners

from octreview.cache import Cache
from octreview.cli import main
from octreview.imaging.drawn import synthetic as drawing
from octreview.inference.devices import available_devices
from octreview.inference.notices import announce, listening
from octreview.jobs.worker import attempt
from octreview.models.pretrained import stand_in
from octreview.models.saved import SavedModel
from octreview.models.weights import write_tensors
from octreview.support.parallel import WORKERS, no_progress
from octreview.training.fit import cost
from octreview.training.runs.request import Request
from octreview.training.runs.run_folder import RunFolder

SHARED = Path(__file__).resolve().parents[2] / "shared"

# A drawing takes 40 ms, and the tests ask for the same few again and again. This precedes their imports.
drawn_before = functools.cache(drawing.synthetic_scan)
drawing.synthetic_scan = lambda label, seed: drawn_before(label, seed).copy()

GPUS = available_devices()[:-1]
if not GPUS:
    stand_in_gpu.register()

ENCODERS = {
    uid.JPEG2000Lossless: lambda frame: imagecodecs.jpeg2k_encode(frame, level=0, codecformat="j2k"),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEGLosslessSV1: lambda frame: imagecodecs.jpeg8_encode(frame, lossless=True, bitspersample=8 * frame.itemsize),
    uid.JPEGBaseline8Bit: lambda frame: imagecodecs.jpeg8_encode(frame, level=98),
}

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


def pytest_xdist_auto_num_workers(config):
    """One more than there are cores, since tests often wait for a timer, a disk or a child process."""
    return WORKERS + 1


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through all of torch and Qt


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's own grades or cache, and none leaves a thread behind."""
    monkeypatch.setenv("OCTREVIEW_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    assert [thread.name for thread in threading.enumerate() if thread.name.startswith("octreview")] == []


# These test the proofs themselves, or plant faults that a remembered proof would hide.
PROVE_AFRESH = ("inference", "self_test", "test_step.py", "test_device.py", "test_devices.py")


@pytest.fixture(scope="session")
def remembered_proofs(tmp_path_factory):
    return tmp_path_factory.mktemp("proofs")


@pytest.fixture(autouse=True)
def prove_each_backend_once(request, remembered_proofs, monkeypatch):
    if request.path.name not in PROVE_AFRESH and request.path.parent.name not in PROVE_AFRESH:
        monkeypatch.setattr("octreview.inference.backends.proof.cache_folder", lambda: remembered_proofs)


# These test what is done with a model's answers, and not how they are computed.
SHARE_ANSWERS = ("analysis", "api", "cli", "gui", "reports", "review", "scans")


@pytest.fixture(scope="session")
def shared_runners(starter):
    return SharedRunners(starter)


@pytest.fixture(autouse=True)
def answer_each_scan_once(request, shared_runners, monkeypatch):
    if request.path.parent.name in SHARE_ANSWERS and request.path.name not in PROVE_AFRESH:
        monkeypatch.setattr("octreview.inference.engine.ClassifierRunner", shared_runners)


@pytest.fixture(autouse=True)
def time_networks_briefly(monkeypatch):
    """A study spends over a second of each run on its latency, which no test can judge."""
    for name, value in (("WARM_UP_S", 0), ("TIMED_S", 0), ("FEWEST_PASSES", 1)):
        monkeypatch.setattr(cost, name, value)


@pytest.fixture(autouse=True)
def compare_with_the_starter_once(request, monkeypatch):
    """It would add a second to each of a hundred runs. Those in child processes still do it."""
    if request.path.name != "test_starter_comparison.py":
        monkeypatch.setattr("octreview.jobs.worker.compare_with_starter", lambda *_: None)


@pytest.fixture(autouse=True)
def nothing_is_sent(request, monkeypatch):
    uses = []

    def refuse(*arguments, **options):
        uses.append(arguments)
        raise OSError("the tests have no network")

    if not request.node.get_closest_marker("downloads_weights"):
        for name in ("connect", "connect_ex", "sendto"):
            monkeypatch.setattr(socket.socket, name, refuse)
        monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert uses == []


@pytest.fixture(autouse=True)
def fresh_process_state():
    """Predicting changes its thread's number of cores, and a notice is given only once."""
    threads = torch.get_num_threads()
    announce.cache_clear()
    yield
    torch.set_num_threads(threads)
    stand_in_gpu.driver.unplug()


@pytest.fixture(params=["cpu", *(GPUS or [stand_in_gpu.NAME])])
def device(request):
    """Each device that is present. Without a GPU, the second is a stand-in."""
    stand_in_gpu.driver.plugged_in = request.param == stand_in_gpu.NAME
    return request.param


@pytest.fixture(params=GPUS or [stand_in_gpu.NAME])
def gpu(request):
    stand_in_gpu.driver.plugged_in = True
    return request.param


@pytest.fixture
def stand_in_driver():
    """For what only the stand-in GPU can do: fail on demand, and tell who used it."""
    if GPUS:
        pytest.skip("the stand-in would hide the real GPU")
    stand_in_gpu.driver.plugged_in = True
    return stand_in_gpu.driver


@pytest.fixture
def graphs(monkeypatch):
    """The CUDA graphs that have been captured, in a simulation on the CPU."""
    return simulated_graphs.simulate(monkeypatch)


@pytest.fixture
def notices():
    heard = []
    with listening(heard.append):
        yield heard


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real scans in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def synthetic(tmp_path_factory):
    """40 scans of 20 patients. Read-only by convention: use `scans` to change anything."""
    return drawing.write_synthetic_folder(tmp_path_factory.mktemp("synthetic"))


@pytest.fixture
def scans(synthetic, tmp_path):
    """A folder of its own with two scans of each class."""
    return shutil.copytree(synthetic, tmp_path / "scans", ignore=shutil.ignore_patterns("*-?00[1-9]-*"))


@pytest.fixture(scope="session")
def slices():
    return np.stack([drawing.synthetic_scan(label, 1) for label in ("NORMAL", "DRUSEN", "CNV", "DME", "NORMAL")])


@pytest.fixture(scope="session")
def write_dicom():
    def write(path, frames, syntax=uid.ExplicitVRLittleEndian, colours="MONOCHROME2", bits=8, **elements):
        file = Dataset()
        file.SOPClassUID, file.Modality = uid.OphthalmicTomographyImageStorage, "OPT"
        file.PatientID, file.PatientName, file.ImageLaterality, file.StudyDate = "P 7", "Doe^Jane", "L", "20260314"
        file.SharedFunctionalGroupsSequence = [shared := Dataset()]
        shared.PixelMeasuresSequence = [measures := Dataset()]
        measures.PixelSpacing = [0.0039, 0.0113]
        file.set_pixel_data(frames, colours, bits)
        file.update(elements)
        if syntax == uid.RLELossless:
            file.compress(syntax)
        elif syntax in ENCODERS:
            file.PixelData = encapsulate([ENCODERS[syntax](frame) for frame in frames])
            file["PixelData"].VR, file["PixelData"].is_undefined_length = "OB", True
        file.file_meta.TransferSyntaxUID = syntax
        path.parent.mkdir(parents=True, exist_ok=True)
        dcmwrite(path, file, enforce_file_format=True)
        return path

    return write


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


@pytest.fixture(scope="session")
def tiny():
    """Settings under which `default` and its kin train in a second."""
    sizes = ("network.input_size=64", "schedule.batch_size=8", "schedule.min_updates=1")
    return ("pretrained=false", "precision=fp32", *sizes)


@pytest.fixture
def no_checkpoints(monkeypatch):
    """For tests that resume no run. A ResNet's checkpoint has 180 MB, and takes a quarter of a short run to write."""
    monkeypatch.setattr("octreview.training.fit.checkpoint.save_checkpoint", lambda *_: None)


@pytest.fixture
def set_up(cache):
    """Make a run's folder without training it."""

    def make(path, out, recipe, *settings, device="cpu"):
        Request(path, out, (recipe,), settings=settings, device=device).set_up(cache, no_progress)
        return RunFolder(out)

    return make


@pytest.fixture
def full_disk():
    """Within it, no file may grow past so many bytes."""
    resource = pytest.importorskip("resource")

    @contextmanager
    def limited(size=0):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    return limited


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture
def no_process_left(until, home):
    """Gives the live processes that this test's own started, wherever they have gone since."""

    def ours():
        return [
            process
            for process in psutil.process_iter(["environ", "cmdline", "status"])
            if (process.info["environ"] or {}).get("OCTREVIEW_HOME") == os.environ["OCTREVIEW_HOME"]
            and process.info["status"] != psutil.STATUS_ZOMBIE
            and "resource_tracker" not in str(process.info["cmdline"])
        ]

    yield ours
    try:
        until(lambda: not ours())
    finally:
        for process in ours():
            process.kill()


@pytest.fixture
def train_small(synthetic, backbone, set_up, tmp_path):
    """Run a cascade or CNN recipe with a tiny backbone on small pictures."""
    name, runs = backbone(), count()

    def run(recipe, *settings, path=synthetic):
        small = [f"network.backbone={name}", "network.input_size=128", "autoencoder.epochs=1", "heads.epochs=3"]
        out = tmp_path / f"run-{next(runs)}"
        return attempt(set_up(path, out, recipe, *small, *settings), "cpu")[0], out

    return run


@pytest.fixture(scope="session")
def events():
    def read(run, kind):
        path = run / "events.jsonl"
        lines = map(json.loads, path.read_text("utf-8").split("\n")[:-1]) if path.exists() else ()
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
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read
