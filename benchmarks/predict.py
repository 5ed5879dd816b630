"""Time `octreview predict` beside the plain PyTorch yardstick, and hold its fast path to `--exact`.

python benchmarks/predict.py FOLDER PLAIN.py [--model cascade|DIR] [--exact] [--peer] [--equal-size]
"""

import argparse
import math
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import figures_of, show, timed

from octreview.cache import Cache
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel, save_card
from octreview.scans.folder import ScanFolder
from octreview.support.tables import Row, read_table

YARDSTICK_SIDE = 224


def predict(path: Path, home: Path, *options: object) -> tuple[float, list[Row]]:
    """Return the seconds for the whole command with its cache in `home`, and the rows it wrote."""
    out = home / "predictions.csv"
    seconds = timed(home, "predict", path, "--out", out, *options)
    return seconds, read_table(out, ["path"]).rows


def one_scan_ms(predictor: Predictor, folder: ScanFolder) -> float:
    """Return the milliseconds from a framed scan to its answer on the host."""
    times = []
    for reading in folder.read_all(folder.scans()[:60], predictor.model.card.network.framing):
        pixels = np.array([reading.pixels])
        start = time.perf_counter()
        predictor.engine().run(pixels)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[10:])


def sibling_of(model: SavedModel, folder: Path) -> Path:
    """Save a model that shares this model's cached pixels, but not its cached answers."""
    card = model.card.model_copy(deep=True)
    card.calibration.temperature += 0.001
    return save_card(shutil.copytree(model.folder, folder), card).folder


def at_yardstick_size(model: SavedModel, folder: Path) -> SavedModel:
    """Save the model with a frame of the same shape and as many pixels as the yardstick's. Only its speed counts."""
    framing = model.card.network.framing
    side = 2 * YARDSTICK_SIDE if model.card.network.kind == "cascade" else YARDSTICK_SIDE  # the autoencoder halves it
    width = side * math.sqrt(framing.width / framing.height)
    card = model.card.model_copy(deep=True)
    card.network = card.network.model_copy(update={"input_size": 8 * round(width / 8)})
    return save_card(shutil.copytree(model.folder, folder), card)


def agreement(fast: list[Row], exact: list[Row]) -> dict[str, float]:
    pairs = list(zip(fast, exact, strict=True))
    columns = [name for name in fast[0].cells if name.startswith("p_")]
    return {
        **{
            f"same_{name}": sum(a.cells.get(name) == b.cells.get(name) for a, b in pairs) / len(pairs)
            for name in ("prediction", "status", "experts")
        },
        "largest_probability_change": max(abs(a.number(name) - b.number(name)) for a, b in pairs for name in columns),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("plain", type=Path)
    parser.add_argument("--model", default="moe")
    parser.add_argument("--exact", action="store_true", help="also run --exact and compare the answers")
    parser.add_argument("--peer", action="store_true", help="also time a tuned ResNet18")
    parser.add_argument("--equal-size", action="store_true", help="also time it on as many pixels as the yardstick")
    arguments = parser.parse_args()
    folder = arguments.folder
    saved = SavedModel.open(arguments.model)
    model = ("--model", arguments.model)

    job = "cascade" if saved.card.network.kind == "cascade" else "predict"
    plain = figures_of(arguments.plain, job, folder)["images_per_s"]
    with tempfile.TemporaryDirectory() as scratch:
        start_up, _ = predict(folder / next(ScanFolder(folder).walk()).path, Path(scratch, "one"), *model)
        home = Path(scratch, "all")
        seconds, rows = predict(folder, home, *model)

        def rate(seconds: float) -> float:
            return (len(rows) - 1) / (seconds - start_up)

        result = {"scans": len(rows), "plain_scans_per_s": plain, "scans_per_s": rate(seconds)}
        result |= {"ratio": rate(seconds) / plain, "start_up_s": start_up, "cached_s": predict(folder, home, *model)[0]}
        if arguments.equal_size:
            enlarged = at_yardstick_size(saved, Path(scratch, "enlarged"))
            equal_seconds, _ = predict(folder, Path(scratch, "equal"), "--model", enlarged.folder)
            result["equal_size_ratio"] = rate(equal_seconds) / plain
        if arguments.peer:
            peer = figures_of(Path(__file__).with_name("peer.py"), folder, arguments.plain)["images_per_s"]
            result |= {"peer_scans_per_s": peer, "ratio_to_peer": rate(seconds) / peer}
        if arguments.exact:
            exact_seconds, exact = predict(folder, Path(scratch, "exact"), *model, "--exact")
            result |= {"exact_ratio": rate(exact_seconds) / plain, **agreement(rows, exact)}
        if job == "predict":
            predictor = Predictor(saved, Cache())
            ours = one_scan_ms(predictor, ScanFolder(folder))
            result |= {"one_scan_ms": ours, "one_scan_ratio": figures_of(arguments.plain, "latency")["moe_ms"] / ours}
            if predictor.on_gpu:
                sibling_seconds, _ = predict(folder, home, "--model", sibling_of(saved, Path(scratch, "sibling")))
                result["pixel_cache_ratio"] = rate(sibling_seconds) / plain
    show(result)


if __name__ == "__main__":
    main()
