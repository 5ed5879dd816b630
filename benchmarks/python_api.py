"""Time `octreview.classify` on each kind of input against a folder of the same scans: python python_api.py SCANS

Each kind starts with an empty cache and a loaded model. The times are the processor's, in milliseconds a scan.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import octreview
from octreview.support.storage import cache_folder


def main(source: Path) -> None:
    folder = octreview.open(source)
    arrays = [scan.pixels() for scan in folder.scans]
    paths = [source / scan.path for scan in folder.scans]
    calls = {
        "a folder": [source],
        "a list of paths": [paths],
        "a list of arrays": [arrays],
        "one array a call": arrays,
    }
    octreview.classify(arrays[:8])
    times = {}
    for name, inputs in calls.items():
        (cache_folder() / "results.sqlite").unlink()
        start = time.process_time()
        for scans in inputs:
            octreview.classify(scans)
        times[name] = 1000 * (time.process_time() - start) / len(arrays)
        print(f"{name}: {times[name]:.1f} ms, {times[name] / times['a folder']:.2f}×")


if __name__ == "__main__":
    os.environ["OCTREVIEW_HOME"] = home = tempfile.mkdtemp()
    try:
        main(Path(sys.argv[1]))
    finally:
        shutil.rmtree(home)
