"""Time `predict` and `measure` in a new process on one volume that they have not seen, against a bare `import torch`.

python benchmarks/first_answer.py VOLUME

The three take turns, and each figure is the median of five rounds. The backends have proved themselves before.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import show, timed

ROUNDS = 5


def bare_import() -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import torch"], check=True)
    return time.perf_counter() - start


def first_answer(command: str, volume: Path, home: Path) -> float:
    (home / "cache" / "results.sqlite").unlink(missing_ok=True)
    return timed(home, command, volume, "--out", home / f"{command}.csv")


def main(volume: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        rounds = [
            (bare_import(), first_answer("predict", volume, home), first_answer("measure", volume, home))
            for _ in range(ROUNDS + 1)
        ]
    bare, predict, measure = map(statistics.median, zip(*rounds[1:], strict=True))
    show({"import_torch_s": bare, "predict_ratio": predict / bare, "measure_ratio": measure / bare})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
