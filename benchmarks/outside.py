"""Count what a model says of folders that it has never seen: other scanners' scans, or pictures that are no scan.

python benchmarks/outside.py FOLDER... [--model cascade]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from octreview.cache import Cache
from octreview.imaging.drawn.distortions import CHANGES, TURNS, distorted
from octreview.inference.answers import prediction_of
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel
from octreview.scans.folder import ScanFolder

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", default="moe")
    arguments = parser.parse_args()
    model = SavedModel.open(arguments.model)
    engine = Predictor(model, Cache()).engine()
    framing = model.card.network.framing
    for folder in map(ScanFolder, arguments.folders):
        readings = map(folder.read, folder.scans())
        pictures = [reading.pixels for reading in readings if reading.pixels is not None]
        for name, change in {"As they are": CHANGES["Unchanged"], **TURNS}.items():
            frames = (framing.framed(distorted(pixels, change, seed)) for seed, pixels in enumerate(pictures))
            answers = (prediction_of(engine.run(np.array([frame]))[0], model.card) for frame in frames)
            print(f"{folder.path.name}, {name}: {dict(Counter(answer.verdict for answer in answers))}")
