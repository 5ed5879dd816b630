"""Where in a scan a model finds each class."""

import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.errors import UserError
from octreview.models.network import Network

SIDE = 56
NUDGE = 0.1


def class_activation(network: Network, grey: Tensor) -> Tensor:
    """(classes, SIDE, SIDE) from 0 to 1: how much each class's log-odds rise when the pooled features are moved towards
    one position's own. For a linear classifier that is the class activation map, and it needs no gradient, which
    scikit-learn's heads lack."""
    maps = network.feature_maps(grey)
    if any(each.ndim != 4 for each in maps):
        raise UserError("This network has no feature maps to show.")
    pooled = torch.cat([each.mean((2, 3)) for each in maps], 1)
    plain, start, scales = _log_odds(network.classify(pooled)), 0, []
    for each in maps:
        positions = each[0].flatten(1).T
        nudged = pooled.repeat(len(positions), 1)
        nudged[:, start : start + each.shape[1]].lerp_(positions, NUDGE)
        rise = (_log_odds(network.classify(nudged)) - plain).T.reshape(1, -1, *each.shape[2:])
        scales.append(F.interpolate(rise, SIDE, mode="bicubic")[0])
        start += each.shape[1]
    total = torch.stack(scales).sum(0).relu()
    return total / total.amax((1, 2), keepdim=True).clamp(min=1e-6)


def _log_odds(logits: Tensor) -> Tensor:
    own = torch.eye(logits.shape[1], dtype=torch.bool, device=logits.device)
    return logits - logits[:, None].masked_fill(own, -torch.inf).logsumexp(2)
