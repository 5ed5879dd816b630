import pytest
import torch
import torch.nn.functional as F

from octreview.domain.scan import Scan
from octreview.inference.engine import Engine
from octreview.inference.predictor import Predictor
from octreview.inference.runners.activation import class_activation
from octreview.models.card import CnnSpec
from octreview.models.cnn import Cnn
from octreview.scans.folder import Reading


@torch.no_grad()
def test_for_a_linear_classifier_it_is_the_class_activation_map():
    network, grey = Cnn(CnnSpec(), 2).eval(), torch.rand(1, 1, 128, 128)
    features = network.feature_maps(grey)[0]
    plain = torch.einsum("c,bchw->bhw", network.backbone.fc.weight[0], features - features.mean((2, 3), keepdim=True))
    plain = F.interpolate(plain[None], 56, mode="bicubic")[0, 0].relu()
    torch.testing.assert_close(class_activation(network, grey)[0], plain / plain.max(), atol=2e-2, rtol=0)


def test_the_starter_finds_the_lesion_where_it_is(starter, slices, cache):
    predictor, width = Predictor(starter, cache, "cpu"), slices.shape[2]
    lesion_on_the_left = slices[0].copy()
    lesion_on_the_left[:, : width // 2] = slices[3][:, width // 4 : 3 * width // 4]
    for pixels, side in ((lesion_on_the_left, 0), (lesion_on_the_left[:, ::-1], 1)):
        strength = predictor.activation(Reading(Scan(""), pixels=pixels.copy()))[starter.card.classes.index("DME")]
        assert strength.sum(0).argmax() // 128 == side


@pytest.mark.parametrize("head", ["mlp", "logistic"])
def test_a_cascade_has_a_map_for_each_class_with_any_head(train_small, slices, head):
    model = train_small("cascade-paper", "network.resizer=plain", f"network.head={head}")[0].model
    maps = Engine(model, "cpu").activation(model.card.network.framing.framed(slices[2]))
    assert maps.shape == (4, 56, 56) and maps.min() == 0 and maps.max() == 1
