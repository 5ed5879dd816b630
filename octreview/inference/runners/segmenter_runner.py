"""A segmenter's runner gives its maps. They are traced by the caller's thread, so that a GPU does not wait for that."""

from collections.abc import Callable

import numpy as np
import torch

from octreview.errors import UserError
from octreview.imaging.depth import Pixels
from octreview.inference.answers import Answers
from octreview.inference.backends.backend import Backend
from octreview.inference.backends.proof import require_close
from octreview.inference.outlines.tracing import Probabilities
from octreview.inference.runners.runner import Runner
from octreview.models.network import Network, as_input
from octreview.models.saved import SavedModel
from octreview.models.weights import load_network

ALLOWED_DIFFERENCE = 0.05  # of any map's probabilities from the reference's, as a share of their sum
SMALLEST_SUM = 50  # so that the noise of an empty map is no fault


class SegmenterRunner(Runner[Network]):
    def _load(self, model: SavedModel) -> Callable[[Backend], Network]:
        network = load_network(model)
        return lambda backend: backend.copy_for_prediction(network)

    def _compare(self, tried: Network, reference: Network, pixels: Pixels) -> None:
        found, expected = _maps(tried, pixels), _maps(reference, pixels)
        pairs = {
            "a line": (np.exp(found.log_lines), np.exp(expected.log_lines)),
            "a lesion": (found.lesions, expected.lesions),
            "where there is retina": (found.presence, expected.presence),
        }
        for what, (values, right_values) in pairs.items():
            difference = np.abs(values - right_values).sum() / max(right_values.sum(), SMALLEST_SUM)
            require_close(f"the probability of {what}", float(difference), ALLOWED_DIFFERENCE)

    def answer(self, pixels: Pixels) -> Answers:
        """Return a record for each framed scan, with the fields of `Probabilities`."""
        maps = self._best_maps(pixels)._asdict()
        records = np.empty(len(pixels), [(name, np.float32, values.shape[1:]) for name, values in maps.items()])
        for name, values in maps.items():
            if np.isnan(values).any():
                raise UserError(f"The model {self._card.name} gives no valid outlines. Its weights may be damaged.")
            records[name] = values
        return records

    def _best_maps(self, pixels: Pixels) -> Probabilities:
        fast = self._fast
        if fast is not None:
            try:
                return _maps(fast, pixels)
            except Exception as error:
                self._give_up_fast_path(error)
        return _maps(self._open_reference(), pixels)


@torch.no_grad()
def _maps(network: Network, pixels: Pixels) -> Probabilities:
    device = next(network.parameters()).device
    return Probabilities(*network(as_input(torch.from_numpy(pixels).to(device))).probabilities())
