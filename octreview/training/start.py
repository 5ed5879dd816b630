"""A network as its training begins."""

import torch
from torch import nn

from octreview.models.moe import LightMoE
from octreview.models.network import Network
from octreview.models.weights import build_network, load_backbone
from octreview.training.context import Context


def starting_network(context: Context) -> Network:
    torch.manual_seed(context.recipe.seed)
    network = build_network(context.recipe.network, context.data.classes)
    for module in network.modules():
        if isinstance(module, LightMoE):
            nn.init.constant_(module.restore_norm.weight, context.recipe.expert_gain)
    if context.imagenet_weights:
        load_backbone(network.backbone, context.imagenet_weights)
    torch.manual_seed(context.recipe.seed)  # what follows must not depend on how many numbers the heads drew
    return network
