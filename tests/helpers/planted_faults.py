"""Faults that a fast path has had, to be planted again."""

import torch
import torch.nn.functional as F
from torch import nn

from octreview.inference.backends import candidates
from octreview.models.moe import LightMoE
from octreview.training import run


def filter_in_bfloat16(monkeypatch):
    """The experts' filters run under autocast, where they meet whichever kernel this torch has."""

    def filtered(self, narrow, chosen):
        return sum(conv(narrow) * chosen[:, k, None, None, None] for k, conv in enumerate(self.filters))

    monkeypatch.setattr(LightMoE, "_filter", filtered)


def break_bfloat16_gradient(monkeypatch):
    """In bfloat16 training, the weight gradient of a dilated depthwise convolution is wrong, but finite."""

    def forward(self, x):
        weight = self.weight
        if self.dilation != (1, 1) and torch.is_autocast_enabled("cpu"):
            weight = 3 * weight - 2 * weight.detach()
        return F.conv2d(x, weight, self.bias, self.stride, self.padding, self.dilation, self.groups)

    monkeypatch.setattr(nn.Conv2d, "forward", forward)
    filter_in_bfloat16(monkeypatch)
    monkeypatch.setattr(candidates, "has_fast_bfloat16", lambda device: True)


def rewrite_every_backbone(monkeypatch):
    monkeypatch.setattr(candidates, "_has_fast_path", lambda spec: True)


def mix_devices_in_calibration(monkeypatch):
    """Calibration gives a network that is on the GPU a tensor that it has made on the CPU."""
    calibrate = run.calibrate

    def faulty(network, *others):
        network.to_rgb(torch.zeros(1, 1, 1, 1))
        return calibrate(network, *others)

    monkeypatch.setattr(run, "calibrate", faulty)
