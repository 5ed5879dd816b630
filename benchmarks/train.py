"""Time `octreview train` at batch 64 beside the plain PyTorch yardstick.

python benchmarks/train.py FOLDER PLAIN.py [--set network.view=whole]
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from harness import OCTREVIEW, at_home, figures_of, show

from octreview.training.runs.history import History
from octreview.training.runs.run_folder import RunFolder

BATCH = 64
WARM_UP_UPDATES = 5
TIMED_S = 25


def training_rate(folder: Path, settings: list[str]) -> float:
    """Return the scans a second, from the run's own log. The run is ended once it has gone on long enough."""
    with tempfile.TemporaryDirectory() as scratch:
        run = RunFolder(Path(scratch, "run"))
        history = History()
        first = None
        options = []
        for setting in (f"schedule.batch_size={BATCH}", "schedule.min_updates=2000", *settings):
            options += ["--set", setting]
        command = [*OCTREVIEW, "train", folder, "--out", run.path, *options]
        with subprocess.Popen(
            command, env=at_home(Path(scratch)), stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        ) as process:
            while process.poll() is None:
                time.sleep(0.5)
                history.catch_up(run.events)
                step = history.latest.get("progress", {})
                if step.get("task") == "Training" and step["done"] >= WARM_UP_UPDATES:
                    first = first or step
                    last = step
                    if last["seconds"] - first["seconds"] > TIMED_S:
                        process.kill()
    if first is None:
        raise SystemExit("The run ended before it had trained.")
    return BATCH * (last["done"] - first["done"]) / (last["seconds"] - first["seconds"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("plain", type=Path)
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    plain = figures_of(arguments.plain, "train", arguments.folder)["images_per_s"]
    rate = training_rate(arguments.folder, arguments.set)
    show({"plain_scans_per_s": plain, "scans_per_s": rate, "ratio": rate / plain})
