"""An answerer runs a classifier's network and its gate on one backend, for a batch of scans."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.imaging.depth import Pixels
from octreview.inference.answers import Answers, answer_type, embedding_directions
from octreview.inference.backends.backend import Backend
from octreview.inference.backends.cuda_graph import WARM_UP_CALLS, CudaGraph, SideStream
from octreview.inference.calibration import corrected
from octreview.inference.runners.rounding import MARGINS, feature_noise, variants_of
from octreview.models.card import Card
from octreview.models.gate import Gate
from octreview.models.network import Network, as_input, split_other


class Answerer:
    """It gives a model's probabilities with any adaptation applied, but before the temperature."""

    def __init__(self, network: Network, gate: Gate, card: Card, backend: Backend) -> None:
        self.backend = backend
        self.network = backend.copy_for_prediction(network)
        self._gate = gate.cpu_copy().place(backend.device)
        self._answer_type = answer_type(card)
        self._other_output = card.other_output
        self._corrections = [np.array(correction) for correction in card.calibration.corrections]
        self._projection: Tensor | None = None
        self.margins = MARGINS[backend.precision]
        noise = feature_noise(network, self.margins)
        self._noise = None if noise is None else noise.to(backend.device)
        self._side_stream = SideStream(backend.device) if backend.cuda_graphs else None
        self._graphs: dict[int, CudaGraph[Tensor]] = {}  # by batch size

    @torch.no_grad()
    def answer(self, pixels: Pixels) -> tuple[Answers, Answers]:
        """Return an answer for each scan, and its variants as (scans, variants). The reference has none."""
        batch = torch.from_numpy(pixels).to(self.backend.device)
        rows = self._replay(batch, self._side_stream) if self._side_stream else self._forward(batch)
        records = rows.cpu().numpy().view(self._answer_type).ravel()
        for correction in self._corrections:
            records["probabilities"] = corrected(records["probabilities"], records["embedding"], correction)
        by_scan = records.reshape(len(pixels), -1)
        return by_scan[:, 0].copy(), by_scan[:, 1:]

    def drop_graphs(self) -> None:
        """Go on without CUDA graphs, which hold memory of their own."""
        self._side_stream = None
        self._graphs.clear()

    def _replay(self, batch: Tensor, side_stream: SideStream) -> Tensor:
        # A graph has one batch size, so batches are padded to a power of two.
        size = 2 ** math.ceil(math.log2(len(batch)))
        padded = F.pad(batch, (0, 0, 0, 0, 0, size - len(batch)))
        if size not in self._graphs:
            for _ in range(WARM_UP_CALLS):
                side_stream.run(self._forward, padded)
            self._graphs[size] = CudaGraph(self._forward, [padded], side_stream)
        return self._graphs[size].replay(padded)[: len(batch)]

    def _forward(self, pixels: Tensor) -> Tensor:
        """Return the fields of `answer_type` side by side, so that one copy brings them back from a GPU."""
        grey = as_input(pixels)
        output = self.network(grey)
        logits = output.logits[:, None]
        pooled = output.pooled[:, None]
        if not self.backend.is_reference:
            other_logits, other_pooled = variants_of(output, self.network, self.margins, self._noise)
            logits = torch.cat([logits, other_logits], 1)
            pooled = torch.cat([pooled, other_pooled], 1)
        routes = grey.new_empty(len(grey), 0) if output.routes is None else output.routes.flatten(1)
        logits, other = split_other(logits, self._other_output)
        fields = [logits.softmax(2), routes[:, None], self._embed(pooled), self._gate(grey)[:, None, None], other]
        return torch.cat([field.expand(-1, logits.shape[1], -1) for field in fields], 2)

    def _embed(self, pooled: Tensor) -> Tensor:
        """A fixed random projection keeps the distances between scans, at a size that is worth caching."""
        if self._projection is None:
            directions = embedding_directions(pooled.shape[-1])
            self._projection = torch.from_numpy(directions).float().to(pooled.device)
        return F.normalize(pooled @ self._projection, dim=-1)
