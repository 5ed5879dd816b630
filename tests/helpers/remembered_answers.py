"""Most tests give the same drawn scans to the same starter model, so it is loaded once and answers each scan once."""

import hashlib
import threading

import numpy as np

from octreview.inference.runners.classifier_runner import ClassifierRunner


class RememberingRunner(ClassifierRunner):
    """Its answers are the real network's. They do not depend on the rest of a batch, so each can be kept."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._answers = {}

    def answer(self, pixels):
        keys = [hashlib.sha256(frame.tobytes()).digest() for frame in pixels]
        new = [index for index, key in enumerate(keys) if key not in self._answers]
        if new:
            self._answers.update(zip([keys[index] for index in new], super().answer(pixels[new]), strict=True))
        return np.array([self._answers[key] for key in keys])


class SharedRunners:
    """It stands for `ClassifierRunner`. Any other model than the starter, and any GPU, gets a runner of its own."""

    def __init__(self, starter):
        self._starter = starter
        self._runners = {}
        self._loading = threading.Lock()

    def __call__(self, model, device, exact):
        if model.folder != self._starter.folder or device.type != "cpu":
            return ClassifierRunner(model, device, exact)
        key = (model.card.model_dump_json(include={"network", "classes", "calibration"}), exact)
        with self._loading:
            if key not in self._runners:
                self._runners[key] = RememberingRunner(model, device, exact)
            return self._runners[key]
