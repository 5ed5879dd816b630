"""These figures show how scans spread over the experts."""

import numpy as np
from numpy.typing import NDArray

COLLAPSED_SHARE = 0.01
ENOUGH_SCANS = 100


def collapse_notice(counts: NDArray) -> str:
    """Name the experts that are all but unused, given counts by (stage, expert). Return nothing if there are none."""
    scans = counts[0].sum() if counts.size else 0
    if scans < ENOUGH_SCANS:
        return ""
    idle = [f"stage {stage + 1} expert {expert + 1}" for stage, expert in np.argwhere(counts < COLLAPSED_SHARE * scans)]
    if not idle:
        return ""
    return f"Routing has collapsed: under {COLLAPSED_SHARE:.0%} of scans reach {', '.join(idle)}."


def routing_entropy(counts: NDArray) -> NDArray:
    """Along the last axis, this is 1 where all experts are chosen equally often, and 0 where one takes every scan."""
    shares = counts / counts.sum(-1, keepdims=True)
    logs = np.log(np.where(shares > 0, shares, 1))
    return np.abs((shares * logs).sum(-1)) / np.log(counts.shape[-1])
