"""Weigh the hand-made machinery against the libraries' plain ways. What gains under 15% is not worth keeping.

python benchmarks/machinery.py arrays|preload
ONEDNN_MAX_CPU_ISA=AVX2 ATEN_CPU_CAPABILITY=avx2 python benchmarks/machinery.py winograd

Times are processor times, from runs that take turns. A gain is the plain way's time over ours, less one.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import show

from octreview.array_store import STORED_AT_ONCE, ArrayStore
from octreview.cache import Cache
from octreview.inference.preload import preload_torch

ROUNDS = 7
FRAME = (128, 224)
STORED_SCANS = 10_240
TRAINING_BATCH = 32


def compare(name: str, ours: Callable[[], float], plain: Callable[[], float]) -> dict[str, float]:
    """Each of the two measures itself in seconds. The first round only warms up."""
    rounds = [(ours(), plain()) for _ in range(ROUNDS + 1)][1:]
    our_time, plain_time = (statistics.median(times) for times in zip(*rounds, strict=True))
    return {
        f"{name}_ms": 1000 * our_time,
        f"{name}_plain_ms": 1000 * plain_time,
        f"{name}_gain": plain_time / our_time - 1,
    }


def timer(work: Callable[[], object]) -> Callable[[], float]:
    def measure() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return measure


def arrays() -> dict[str, float]:
    """Read twenty training batches of frames at random, from the same HDF5 files both ways."""
    import h5py

    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as home:
        os.environ["OCTREVIEW_HOME"] = home
        with closing(Cache()) as cache:
            store = ArrayStore(cache, "frames", FRAME, np.uint8)
            for start in range(0, STORED_SCANS, STORED_AT_ONCE):
                frames = random.integers(256, size=(STORED_AT_ONCE, *FRAME), dtype=np.uint8)
                store.put({str(start + row): frame for row, frame in enumerate(frames)})
            paths = list(Path(home).rglob("*.h5"))
            batches = random.integers(STORED_SCANS, size=(20, TRAINING_BATCH))

            def read_ours() -> None:
                for batch in batches:
                    store.get([str(scan) for scan in batch])

            def read_plain() -> None:
                for batch in batches:
                    cache.get([f"frames {scan}" for scan in batch])  # either way must look up where a frame lies
                    files, rows = np.divmod(batch, STORED_AT_ONCE)
                    for number in set(files):
                        with h5py.File(paths[number], locking=False) as file:
                            dataset = file["rows"]
                            for row in rows[files == number]:
                                dataset[row]

            return compare("twenty_batches", timer(read_ours), timer(read_plain))


def preload() -> dict[str, float]:
    """Find the longest time for which importing torch holds up another thread, in a new process each time."""

    def hold(way: str) -> float:
        return float(subprocess.check_output([sys.executable, __file__, "preload", "--import-torch", way]))

    return compare("longest_hold", lambda: hold("preloaded"), lambda: hold("plain"))


def longest_hold(preloaded: bool) -> float:
    def load() -> None:
        if preloaded:
            preload_torch()
        import_module("torch")

    loader = threading.Thread(target=load)
    ticks = [time.process_time()]
    loader.start()
    while loader.is_alive():
        time.sleep(0.001)
        ticks.append(time.process_time())
    return float(np.diff(ticks).max())


def winograd() -> dict[str, float]:
    """Run the starter MoE on one core: a batch of predictions, and a training pass forward and back."""
    import torch

    from octreview.inference.answers import BATCH
    from octreview.inference.backends.backend import Backend
    from octreview.inference.devices import CPU
    from octreview.models.saved import SavedModel
    from octreview.models.weights import load_network

    torch.set_num_threads(1)
    network = load_network(SavedModel.open("moe"))
    grey = torch.rand(TRAINING_BATCH, 1, *FRAME)

    def prediction(backend: Backend) -> Callable[[], float]:
        fast = backend.copy_for_prediction(network)
        return timer(lambda: fast(grey[:BATCH]))

    def training(backend: Backend) -> Callable[[], float]:
        trained = network.cpu_copy().place(CPU).train().requires_grad_()

        def forward_and_back() -> None:
            with backend.training_pass(trained):
                logits = trained(grey).logits
            logits.sum().backward()

        return timer(forward_and_back)

    int8 = Backend(CPU, "int8", fused=True)
    result = compare("prediction", prediction(replace(int8, winograd=True)), prediction(int8))
    return result | compare("training", training(Backend(CPU, winograd=True)), training(Backend(CPU)))


def main() -> None:
    parts = {"arrays": arrays, "preload": preload, "winograd": winograd}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--import-torch", choices=("preloaded", "plain"), help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.import_torch:
        print(longest_hold(arguments.import_torch == "preloaded"))
    else:
        show(parts[arguments.part]())


if __name__ == "__main__":
    main()
