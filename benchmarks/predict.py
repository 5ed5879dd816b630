"""Time `octreview predict` beside the plain PyTorch yardstick, and hold its fast path to `--exact`.

python benchmarks/predict.py ../shared/data/kermany ../shared/baseline/plain.py [--model cascade] [--exact]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from octreview.models.pretrained import stand_in
from octreview.scans.folder import ScanFolder
from octreview.tables import Row, read_table


def predict(path: Path, home: Path, *options: str) -> tuple[float, list[Row]]:
    """Seconds for the whole command with its cache in `home`, and the rows it wrote."""
    out = home / "predictions.csv"
    environment = os.environ | {"OCTREVIEW_HOME": str(home), "OCTREVIEW_WEIGHTS": str(stand_in("any").parents[1])}
    command = [sys.executable, "-m", "octreview", "predict", str(path), "--out", str(out), *options]
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start, read_table(out, ["path"]).rows


def agreement(fast: list[Row], exact: list[Row]) -> dict[str, float]:
    pairs = list(zip(fast, exact, strict=True))
    columns = [name for name in fast[0].cells if name.startswith("p_")]
    return {
        **{
            f"same_{name}": sum(a.cells.get(name) == b.cells.get(name) for a, b in pairs) / len(pairs)
            for name in ("prediction", "experts")
        },
        "largest_probability_change": max(abs(a.number(name) - b.number(name)) for a, b in pairs for name in columns),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("plain", type=Path)
    parser.add_argument("--model", choices=["moe", "cascade"], default="moe")
    parser.add_argument("--exact", action="store_true", help="also run --exact and compare the answers")
    arguments = parser.parse_args()
    folder, model = arguments.folder, ("--model", arguments.model)

    job = "predict" if arguments.model == "moe" else "cascade"
    # Importing octreview turns on torch's huge pages for child processes too; the yardstick runs as it comes.
    untouched = {name: value for name, value in os.environ.items() if name != "THP_MEM_ALLOC_ENABLE"}
    printed = subprocess.check_output([sys.executable, arguments.plain, job, folder], env=untouched)
    plain = json.loads(printed)["images_per_s"]
    with tempfile.TemporaryDirectory() as scratch:
        start_up, _ = predict(folder / next(ScanFolder(folder).walk()).path, Path(scratch, "one"), *model)
        seconds, rows = predict(folder, Path(scratch, "all"), *model)
        rate = (len(rows) - 1) / (seconds - start_up)
        result = {
            "scans": len(rows),
            "plain_scans_per_s": plain,
            "scans_per_s": rate,
            "ratio": rate / plain,
            "start_up_s": start_up,
            "cached_s": predict(folder, Path(scratch, "all"), *model)[0],
        }
        if arguments.exact:
            seconds, exact = predict(folder, Path(scratch, "all"), *model, "--exact")
            result |= {"exact_ratio": (len(rows) - 1) / (seconds - start_up) / plain, **agreement(rows, exact)}
    print(json.dumps({name: round(value, 4) for name, value in result.items()}, indent=1))


if __name__ == "__main__":
    main()
