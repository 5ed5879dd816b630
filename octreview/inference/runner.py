"""A model's networks on one device, with the fast path held to the exact one."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from octreview.inference.calibration import corrected, narrowest_lead
from octreview.inference.devices import claim
from octreview.inference.fast import folded, lowered
from octreview.inference.graphs import Replayed
from octreview.inference.prediction import EMBEDDING, EMBEDDING_IN_ROW, LAST_ROUTES_IN_ROW
from octreview.models.network import Network, as_input
from octreview.models.saved import SavedModel
from octreview.models.weights import load_gate, load_network
from octreview.scans.depth import Pixels

# Where a class or an expert leads by less than this in log-probability, rounding could have made the choice.
CLOSE_CALL = 0.5


class Runner:
    """`exact` runs the network as it was trained, in FP32. Otherwise tolerant layers run in low precision, and the
    scans for which that could change the class or the expert path are run again in FP32."""

    def __init__(self, model: SavedModel, device: torch.device, exact: bool) -> None:
        self.device, network = device, load_network(model)
        self.precise = network if exact else folded(network)
        self._quick = None if exact else lowered(self.precise, device)
        for each in filter(None, (self.precise, self._quick)):
            each.place(device)
        self._gate = load_gate(model).place(device)
        self._card = model.card
        self._corrections = [np.array(each) for each in model.card.calibration.corrections]
        self._projection: Tensor | None = None
        # A scikit-learn head works on the CPU, which no recording can hold.
        self._records = device.type == "cuda" and not exact and getattr(model.card.network, "head", "mlp") == "mlp"
        self._recordings: dict[tuple[Network, int], Callable[[Tensor], Tensor]] = {}

    @torch.inference_mode()
    def run(self, pixels: Pixels) -> NDArray[np.float32]:
        with claim(self.device):
            rows = self._corrected(self._rows(self._quick or self.precise, pixels))
            if self._quick and (close := ~(self._lead(rows) >= CLOSE_CALL)).any():  # an overflow's NaN counts as close
                rows[close] = self._corrected(self._rows(self.precise, pixels[close]))
        return rows

    def _corrected(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        classes = len(self._card.classes)
        for correction in self._corrections:
            rows[:, :classes] = corrected(rows[:, :classes], rows[:, EMBEDDING_IN_ROW], correction)
        return rows

    def _lead(self, rows: NDArray[np.float32]) -> NDArray:
        """Of the closest choice that rounding can affect: the class, or the last expert."""
        lead = narrowest_lead(rows[:, : len(self._card.classes)], self._card)
        if self._card.network.kind != "moe":
            return lead
        return np.minimum(lead, narrowest_lead(rows[:, LAST_ROUTES_IN_ROW], self._card))

    def forget_recordings(self) -> None:
        """They hold memory of their own."""
        with claim(self.device):
            self._records = False
            self._recordings.clear()
            torch.cuda.empty_cache()

    def _rows(self, network: Network, pixels: Pixels) -> NDArray[np.float32]:
        batch = torch.from_numpy(pixels).to(self.device)
        if not self._records:
            return self._answers(network, batch).cpu().numpy()
        size = 1 << (len(pixels) - 1).bit_length()  # a recording has one size, so few sizes are used
        recording = self._recordings.setdefault((network, size), Replayed(partial(self._answers, network)))
        return recording(F.pad(batch, (0, 0, 0, 0, 0, size - len(pixels))))[: len(pixels)].cpu().numpy()

    def _answers(self, network: Network, pixels: Tensor) -> Tensor:
        output = network(grey := as_input(pixels))
        assert output.pooled is not None
        if self._projection is None:  # fixed and random: it keeps distances, at a size worth caching
            directions = np.random.RandomState(0).standard_normal((output.pooled.shape[1], EMBEDDING))
            self._projection = torch.from_numpy(directions).float().to(self.device)
        embedding = F.normalize(output.pooled @ self._projection)
        routes = [] if output.routes is None else [output.routes.flatten(1)]
        return torch.cat([output.logits.softmax(1), *routes, embedding, self._gate(grey)[:, None]], 1)
