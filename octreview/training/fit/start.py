"""A network as its training begins."""

import torch
from torch import nn

from octreview.models.cascade import EXTRACTOR, Cascade
from octreview.models.moe import LightMoE
from octreview.models.network import Network
from octreview.models.saved import SavedModel
from octreview.models.weights import build_network, classifier_prefixes, load_backbone, load_network
from octreview.training.fit.context import Context


def starting_network(context: Context) -> Network:
    torch.manual_seed(context.recipe.seed)
    network = build_network(context.recipe.network, context.data.classes)
    for module in network.modules():
        if isinstance(module, LightMoE):
            nn.init.constant_(module.restore_norm.weight, context.recipe.expert_gain)
    if context.imagenet_weights:
        load_backbone(network.backbone, context.imagenet_weights)
    if context.earlier:
        _inherit(network, context.earlier, context.data.classes)
    torch.manual_seed(context.recipe.seed)  # what follows must not depend on how many numbers the heads drew
    return network


def _inherit(network: Network, earlier: SavedModel, classes: list[str]) -> None:
    """Take every tensor that fits, and the classifier's rows of the classes that both know. A cascade takes its
    extractor alone, because heads belong to the features that they were fitted to."""
    theirs, own = load_network(earlier).own_state(), network.own_state()
    classifier = tuple(f"backbone.{prefix}" for prefix in classifier_prefixes(network.backbone))
    for name in theirs.keys() & own.keys():
        if isinstance(network, Cascade) and not name.startswith(EXTRACTOR):
            continue
        if name.startswith(classifier) and earlier.card.classes != classes:
            # With two classes a plain network has one shared row, which is no single class's.
            if (len(theirs[name]), len(own[name])) == (len(earlier.card.classes), len(classes)):
                for label in set(classes) & set(earlier.card.classes):
                    own[name][classes.index(label)] = theirs[name][earlier.card.classes.index(label)]
        elif theirs[name].shape == own[name].shape:
            own[name].copy_(theirs[name])
