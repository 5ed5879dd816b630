"""How scans spread over the experts."""

import numpy as np
from numpy.typing import NDArray

COLLAPSED_SHARE = 0.01
ENOUGH_SCANS = 100


def collapse_notice(counts: NDArray) -> str:
    """Names the experts that are all but unused, given counts by (stage, expert). Empty if there are none."""
    if not counts.size or (scans := counts[0].sum()) < ENOUGH_SCANS:
        return ""
    idle = [f"stage {stage + 1} expert {expert + 1}" for stage, expert in np.argwhere(counts < COLLAPSED_SHARE * scans)]
    return f"Routing has collapsed: under {COLLAPSED_SHARE:.0%} of scans reach {', '.join(idle)}." if idle else ""


def routing_entropy(counts: NDArray) -> NDArray:
    """Along the last axis: 1 where all experts are chosen equally often, 0 where one takes every scan."""
    shares = counts / counts.sum(-1, keepdims=True)
    return np.abs((shares * np.log(np.where(shares > 0, shares, 1))).sum(-1)) / np.log(counts.shape[-1])
