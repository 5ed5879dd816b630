"""A class activation map shows where in a scan a model finds a class."""

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.errors import UserError
from octreview.models.network import Network, average

SIDE = 56
NUDGE = 0.1


def class_activation(network: Network, grey: Tensor) -> Tensor:
    """Return maps of one scan as (classes, SIDE, SIDE), from 0 to 1.

    Each shows how much a class's log-odds rise when the pooled features are moved towards one position's own. For a
    linear classifier that is the usual class activation map. It needs no gradient, which scikit-learn's heads lack.
    """
    feature_maps = network.feature_maps(grey)
    if any(feature_map.ndim != 4 for feature_map in feature_maps):
        raise UserError("This network has no feature maps to show.")
    pooled = torch.cat([average(feature_map) for feature_map in feature_maps], 1)
    baseline = _log_odds(network.classify(pooled))
    rises = []
    first_channel = 0
    for feature_map in feature_maps:
        _, channels, height, width = feature_map.shape
        positions = feature_map[0].flatten(1).T
        nudged = pooled.repeat(len(positions), 1)
        nudged[:, first_channel : first_channel + channels].lerp_(positions, NUDGE)
        rise = (_log_odds(network.classify(nudged)) - baseline).T.reshape(1, -1, height, width)
        rises.append(F.interpolate(rise, SIDE, mode="bicubic")[0])
        first_channel += channels
    total = torch.stack(rises).sum(0).relu()
    return total / total.amax((1, 2), keepdim=True).clamp(min=1e-6)


def _log_odds(logits: Tensor) -> Tensor:
    """Return the log-odds of each class against all the others."""
    same_class = torch.eye(logits.shape[1], dtype=torch.bool, device=logits.device)
    return logits - logits[:, None].masked_fill(same_class, -torch.inf).logsumexp(2)
