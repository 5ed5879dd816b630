"""This module builds a network as its training begins: from ImageNet's weights, or from an earlier model's."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from octreview.domain.classes import NORMAL
from octreview.models.cascade import EXTRACTOR, Cascade
from octreview.models.heads import MlpHead, Stages
from octreview.models.moe import LightMoE
from octreview.models.network import Network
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
        earlier = load_network(context.earlier)
        earlier_classes = context.earlier.card.outputs
        if isinstance(network, Cascade) and isinstance(earlier, Cascade):
            _inherit_cascade(network, earlier, earlier_classes, context)
        else:
            classifier = tuple(f"backbone.{prefix}" for prefix in classifier_prefixes(network.backbone))
            _inherit(network, earlier, classifier, context.data.classes, earlier_classes)
    torch.manual_seed(context.recipe.seed)  # what follows must not depend on how many numbers the heads drew
    return network


def _inherit(
    module: nn.Module,
    earlier: nn.Module,
    classifier: tuple[str, ...],
    classes: Sequence[str],
    earlier_classes: Sequence[str],
) -> None:
    """Take every tensor that fits. Of those whose names begin with `classifier`, take the rows of shared classes."""
    tensors = module.state_dict()
    for name, earlier_tensor in earlier.state_dict().items():
        if name not in tensors:
            continue
        if name.startswith(classifier) and classes != earlier_classes:
            _inherit_class_rows(tensors[name], earlier_tensor, classes, earlier_classes)
        elif tensors[name].shape == earlier_tensor.shape:
            tensors[name].copy_(earlier_tensor)


def _inherit_class_rows(
    tensor: Tensor, earlier_tensor: Tensor, classes: Sequence[str], earlier_classes: Sequence[str]
) -> None:
    rows = _row_for_each_class(tensor, classes)
    earlier_rows = _row_for_each_class(earlier_tensor, earlier_classes)
    for name in set(classes) & set(earlier_classes):
        rows[classes.index(name)] = earlier_rows[earlier_classes.index(name)]
    tensor.copy_(rows if len(tensor) == len(classes) else rows[:1] - rows[1:])


def _row_for_each_class(tensor: Tensor, classes: Sequence[str]) -> Tensor:
    """Two classes may share one logistic output, which is the first one's logit where the second one's is zero."""
    if len(tensor) == len(classes):
        return tensor.clone()
    return torch.cat([tensor, torch.zeros_like(tensor)])


def _inherit_cascade(network: Cascade, earlier: Cascade, earlier_classes: Sequence[str], context: Context) -> None:
    """Heads belong to the features that they were fitted to, so they are fitted anew unless a class must be kept."""
    extractor = {name: tensor for name, tensor in earlier.own_state().items() if name.startswith(EXTRACTOR)}
    network.load_state_dict(extractor, strict=False)
    if not context.data.kept_classes:
        return
    network.scaler = earlier.scaler
    if isinstance(network.heads, Stages) and isinstance(earlier.heads, Stages):
        network.heads.one = earlier.heads.one
        diseases = [name for name in context.data.classes if name != NORMAL]
        earlier_diseases = [name for name in earlier_classes if name != NORMAL]
        _inherit_head(network.heads.two, earlier.heads.two, diseases, earlier_diseases)
    else:
        _inherit_head(network.heads, earlier.heads, context.data.classes, earlier_classes)


def _inherit_head(head: nn.Module, earlier: nn.Module, classes: Sequence[str], earlier_classes: Sequence[str]) -> None:
    if isinstance(head, MlpHead):  # stage two has no weights where there is one disease
        last_layer = f"layers.{len(head.layers) - 1}."
        _inherit(head, earlier, (last_layer,), classes, earlier_classes)


def enter_training_mode(module: nn.Module, keeps_classes: bool) -> None:
    """Batches that lack a class have other statistics, under which the features that find that class would shift.
    So a model that keeps a class also keeps its batch normalisation's statistics."""
    module.train()
    if keeps_classes:
        for layer in module.modules():
            if hasattr(layer, "running_mean"):
                layer.eval()
