import pytest
import torch
from made_up import made_up_prediction

from octreview.inference.answers import stage_probabilities
from octreview.inference.backends.candidates import feature_backends
from octreview.inference.devices import CPU
from octreview.models.card import Card, CascadeSpec
from octreview.models.cascade import Cascade
from octreview.models.heads import MlpHead, Stages
from octreview.models.resizer import Autoencoder, PlainResizer

CLASSES = ["CNV", "DME", "DRUSEN", "NORMAL"]


@pytest.mark.parametrize(
    ("features", "classes", "total"), [(5_760, 3, 3_041_711), (3_072, 2, 1_665_197), (5_760, 2, 3_041_453)]
)
def test_head_sizes_are_the_papers(features, classes, total):
    assert sum(parameter.numel() for parameter in MlpHead(features, classes).parameters()) == total


@pytest.mark.parametrize("resizer", [Autoencoder(), PlainResizer()])
def test_the_resizer_sees_448_pixels_and_emits_three_scales(resizer):
    side = CascadeSpec().input_size
    assert [picture.shape[2:] for picture in resizer(torch.rand(1, 1, side, side))] == [
        (224, 224),
        (112, 112),
        (56, 56),
    ]


@pytest.mark.parametrize(
    ("backbone", "features"),
    [
        ("densenet201.tv_in1k", 5_760),
        ("densenet121.tv_in1k", 3_072),
        ("vgg16.tv_in1k", 1_536),
        ("vgg19.tv_in1k", 1_536),
        ("legacy_xception.tf_in1k", 6_144),
        ("inception_v3.tv_in1k", 6_144),
    ],
)
def test_every_backbone_fuses_three_scales_and_keeps_them_on_its_fastest_backend(backbone, features):
    network = Cascade(CascadeSpec(backbone=backbone), CLASSES).eval()
    assert not any(parameter.requires_grad for parameter in network.backbone.parameters())
    assert not any(name.startswith("backbone") for name in network.own_state())
    with torch.no_grad():
        grey = torch.rand(1, 1, 448, 448)
        fastest = feature_backends(network.spec, CPU)[0]
        plain, quick = network.features(grey), fastest.copy_for_prediction(network).features(grey)
    assert plain.shape == (1, features)
    torch.testing.assert_close(quick, plain, rtol=1e-3, atol=1e-3 * plain.abs().max().item())


def test_stages_multiply_wherever_normal_stands_among_the_classes():
    one, two = (lambda _, p=p: torch.tensor([p]).log() for p in ([0.6, 0.4], [0.75, 0.25]))
    joint = Stages(one, two, ["AMD", "NORMAL", "RVO"])(None).exp()[0].numpy()
    assert joint == pytest.approx([0.45, 0.4, 0.15])
    abnormal, diseases = stage_probabilities(joint, ["AMD", "NORMAL", "RVO"])
    assert (abnormal, diseases) == (pytest.approx(0.6), pytest.approx({"AMD": 0.75, "RVO": 0.25}))


@pytest.mark.parametrize(
    ("probabilities", "staged", "call"),
    [
        ([0.2, 0.25, 0.15, 0.4], True, "DME"),
        ([0.2, 0.25, 0.15, 0.4], False, "NORMAL"),
        ([0.49, 0, 0, 0.51], True, "NORMAL"),
    ],
)
def test_stage_one_decides_first(probabilities, staged, call):
    card = Card(name="cascade", network=CascadeSpec(staged=staged), classes=CLASSES)
    assert made_up_prediction(card, probabilities, familiarity=1).call == call
