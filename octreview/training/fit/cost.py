"""This module measures a network's size, arithmetic and latency for a study's table."""

import statistics
import time

import numpy as np
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from octreview.models.network import Network
from octreview.training.fit.context import Context

WARM_UP_S, TIMED_S = 0.2, 1
FEWEST_PASSES, MOST_PASSES = 5, 500


@torch.no_grad()
def log_cost(network: Network, method: str, context: Context) -> None:
    """Time one scan at a time through the network in FP32. That is the papers' measure, not `predict`'s speed."""
    device = context.device
    original_device = next(network.parameters()).device
    network.place(device).eval().requires_grad_(False)
    grey = context.input(np.array([0]))
    with FlopCounterMode(display=False) as counter:
        network(grey)
    _median_latency_ms(network, grey, WARM_UP_S)
    context.log.event(
        "cost",
        method=method,
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        gflops=counter.get_total_flops() / 1e9,
        latency_ms=_median_latency_ms(network, grey, TIMED_S),
        device=torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
    )
    network.place(original_device)


def _median_latency_ms(network: Network, grey: Tensor, seconds: float) -> float:
    times: list[float] = []
    while len(times) < FEWEST_PASSES or (sum(times) < seconds and len(times) < MOST_PASSES):
        start = time.perf_counter()
        network(grey).logits.cpu()  # waits for a GPU
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)
