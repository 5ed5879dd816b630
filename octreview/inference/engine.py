"""A loaded model on its device: pixels in, probabilities out."""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from octreview.errors import UserError
from octreview.inference.activation import class_activation
from octreview.inference.devices import choose_device, claim
from octreview.inference.fast import folded, lowered
from octreview.models.network import Network, as_input
from octreview.models.saved import SavedModel
from octreview.models.weights import load_network
from octreview.scans.depth import Pixels

# Where a class or an expert leads by less than this in log-probability, rounding could have made the choice.
CLOSE_CALL = 0.5
EMBEDDING = 128


class Engine:
    """`exact` runs the network as it was trained, in FP32. Otherwise late layers run in low precision, and the
    scans for which that could change the class or the expert path are run again in FP32."""

    def __init__(self, model: SavedModel, device: str = "auto", exact: bool = False) -> None:
        self._name = model.card.name
        self._device = choose_device(device)
        self.device_name = "CPU" if self._device.type == "cpu" else "GPU"
        network = load_network(model)
        self._precise = network if exact else folded(network)
        self._quick = None if exact else lowered(self._precise, self._device)
        for each in filter(None, (self._precise, self._quick)):
            each.place(self._device)

    @torch.inference_mode()
    def run(self, pixels: Pixels) -> NDArray[np.float32]:
        """A row a scan: its class probabilities, any routing probabilities, and its embedding.
        Meant for one thread a core."""
        with claim(self._device):
            grey = as_input(torch.from_numpy(pixels).to(self._device))
            values, lead = _answers(self._quick or self._precise, grey)
            if self._quick and (close := ~(lead >= CLOSE_CALL)).any():  # NaN from an overflow counts as close
                values[close] = _answers(self._precise, grey[close])[0]
            result = values.cpu().numpy()
        if not np.isfinite(result).all():
            raise UserError(f"The model {self._name} gives no valid probabilities. Its weights may be damaged.")
        return result

    @torch.inference_mode()
    def activation(self, pixels: Pixels) -> NDArray[np.float32]:
        """For one scan: (classes, height, width)."""
        with claim(self._device):
            return class_activation(self._precise, as_input(torch.tensor(pixels)[None].to(self._device))).cpu().numpy()


def _answers(network: Network, grey: Tensor) -> tuple[Tensor, Tensor]:
    output = network(grey)
    assert output.pooled is not None
    embedding = F.normalize(output.pooled @ _projection(output.pooled.shape[1], grey.device))
    routes = [] if output.routes is None else [output.routes.flatten(1)]
    return torch.cat([output.logits.softmax(1), *routes, embedding], 1), network.narrowest_lead(output)


@cache
def _projection(width: int, device: torch.device) -> Tensor:
    """A fixed random one, which keeps distances while it cuts a scan's features down to a size worth caching."""
    return torch.from_numpy(np.random.RandomState(0).standard_normal((width, EMBEDDING))).float().to(device)
