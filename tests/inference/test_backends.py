"""The rewrites that make a network fast."""

import pytest
import torch
from torch import nn

from octreview.inference.backends.backend import Backend
from octreview.inference.backends.candidates import DENSENETS, RESNETS, prediction_backends, training_backends
from octreview.inference.backends.chosen_expert import ChosenExpertMixture
from octreview.inference.backends.direct_conv import DirectConv
from octreview.inference.backends.low_precision import Int8Conv
from octreview.inference.backends.proof import probe_scans
from octreview.inference.backends.winograd import WinogradConv
from octreview.inference.devices import CPU, choose_device, has_onednn
from octreview.models.card import CascadeSpec, CnnSpec, MoESpec
from octreview.models.cascade import Cascade
from octreview.models.cnn import Cnn
from octreview.models.moe import MoE
from octreview.models.network import as_input
from octreview.models.weights import build_network, load_network

FUSED = Backend(CPU, fused=True)


def with_random_norms(network):
    network.eval().requires_grad_(False)
    for norm in (each for each in network.modules() if isinstance(each, nn.BatchNorm2d)):
        norm.weight.uniform_(-0.5, 1.5), norm.bias.normal_(0, 0.1), norm.running_mean.normal_(0, 0.1)
    return network


def test_fusing_changes_only_rounding(starter):
    network, grey = load_network(starter), as_input(torch.from_numpy(probe_scans(starter.card.network.framing)))
    torch.testing.assert_close(tuple(FUSED.copy_for_prediction(network)(grey)), tuple(network(grey)), rtol=0, atol=1e-4)


@pytest.mark.parametrize("architecture", sorted(RESNETS | DENSENETS))
def test_fusing_suits_each_architecture_that_it_is_used_for(architecture):
    torch.manual_seed(0)
    network, grey = with_random_norms(Cnn(CnnSpec(backbone=f"{architecture}.tv_in1k"), 4)), torch.rand(1, 1, 64, 72)
    plain = network(grey).pooled
    assert (FUSED.copy_for_prediction(network)(grey).pooled - plain).norm() < 1e-4 * plain.norm()


@pytest.mark.parametrize("backbone", ["tf_efficientnet_b0.in1k", "resnetv2_50x1_bit.goog_in21k", "resnet18d.ra2_in1k"])
@pytest.mark.parametrize("kind", ["cpu", "cuda:0", "mps"])
def test_any_other_backbone_has_only_the_reference(backbone, kind):
    device = torch.device(kind)
    for spec in (CnnSpec(backbone=backbone), CascadeSpec(backbone=backbone)):
        assert prediction_backends(spec, device) == training_backends(spec, device, "auto") == [Backend(device)]


def test_nothing_before_the_second_router_is_rounded():
    network, grey = MoE(MoESpec(), 4), torch.rand(2, 1, 128, 224)
    fastest = prediction_backends(network.spec, CPU)[0]
    if fastest.precision == "FP32":
        pytest.skip("this processor has no low-precision path")
    quick, precise = fastest.copy_for_prediction(network), FUSED.copy_for_prediction(network)
    for module in quick.modules():
        if isinstance(module, Int8Conv):
            module.register_forward_pre_hook(
                lambda _, inputs: None if inputs[0].min() >= 0 else pytest.fail("negative")
            )
    torch.testing.assert_close(quick(grey).routes[:, :2], precise(grey).routes[:, :2], rtol=0, atol=1e-6)


@pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs an x86 processor")
def test_each_scan_of_a_batch_runs_its_own_expert():
    torch.manual_seed(0)
    mixture = MoE(MoESpec(), 4).eval().requires_grad_(False).mixtures[0]
    for norm in (mixture.reduce_norm, mixture.filter_norm, mixture.restore_norm):
        norm.weight.uniform_(0.5, 1.5), norm.bias.normal_(0, 0.1), norm.running_mean.normal_(0, 0.1)
    features = torch.randn(32, 64, 9, 11) + torch.randn(32, 64, 1, 1)
    mixture.router[-1].bias.sub_(mixture.router(features.mean((2, 3))).mean(0))  # so that no expert is favoured
    mixed, routes = mixture(features, [])
    assert set(routes.argmax(1).tolist()) == {0, 1, 2, 3}
    torch.testing.assert_close(
        ChosenExpertMixture(mixture)(features.clone(), []), (mixed, routes), rtol=1e-4, atol=1e-3
    )


@pytest.mark.skipif(not has_onednn(), reason="this processor has no oneDNN")
@pytest.mark.parametrize("options", [{}, {"stride": 2}, {"groups": 16, "dilation": 2, "padding": 2}, {"bias": False}])
def test_a_direct_convolution_equals_torchs_for_one_shape_after_another(options):
    conv = nn.Conv2d(16, 32, 3, **options).requires_grad_(False)
    direct = DirectConv(conv)
    for shape in [(4, 16, 24, 40), (1, 16, 5, 7)]:
        x = torch.randn(shape)
        torch.testing.assert_close(direct(x), conv(x), rtol=0, atol=1e-4)


def test_int8_sums_do_not_overflow_at_full_scale():
    conv = nn.Conv2d(64, 16, 3, padding=1).requires_grad_(False)
    conv.weight.fill_(1)
    brightest_and_blank = torch.stack([torch.full((64, 8, 8), 7.0), torch.zeros(64, 8, 8)])
    torch.testing.assert_close(Int8Conv(conv)(brightest_and_blank), conv(brightest_and_blank), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("size", [(28, 28), (10, 7), (1, 1)])
def test_winograd_equals_the_direct_convolution_forward_and_back(size, monkeypatch):
    monkeypatch.setattr("octreview.inference.backends.winograd.CHUNK_VALUES", 2**12)
    conv, x = nn.Conv2d(64, 128, 3, padding=1), torch.randn(3, 64, *size, requires_grad=True)
    outputs, weights = [WinogradConv(conv)(x), conv(x)], torch.randn(3, 128, *size)
    torch.testing.assert_close(*outputs, rtol=0, atol=1e-4)
    for ours, theirs in zip(*(torch.autograd.grad(y, (x, conv.weight), weights) for y in outputs), strict=True):
        assert (ours - theirs).abs().max() < 1e-4 * theirs.abs().max()


def test_a_densenet_cascade_is_the_same_fused_and_near_it_in_low_precision(device):
    torch.manual_seed(0)
    network = with_random_norms(Cascade(CascadeSpec(backbone="densenet121.tv_in1k"), ["CNV", "DME", "NORMAL"]))
    grey = torch.rand(2, 1, 72, 128)
    plain = network.features(grey)
    for backend in prediction_backends(network.spec, choose_device(device)):
        features = backend.copy_for_prediction(network).features(grey.to(device)).cpu()
        assert (features - plain).norm() < (1e-4 if backend.precision == "FP32" else 0.05) * plain.norm()


def test_a_foreign_backbone_keeps_the_plain_layout_and_so_can_be_trained():
    """In channels-last layout, torch's gradient of RepVGG's first convolution overwrites memory."""
    network = build_network(CnnSpec(backbone="repvgg_a0.rvgg_in1k", input_size=64), ["A", "B"]).place(CPU)
    grey = torch.rand(2, 1, 64, 64)
    assert network.to_rgb(grey).is_contiguous() and all(weight.is_contiguous() for weight in network.parameters())
    network(grey).logits.sum().backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_a_backbone_with_several_branches_gives_one_vector_a_scan():
    network = build_network(CnnSpec(backbone="crossvit_tiny_240.in1k", input_size=64), ["A", "B", "C"])
    output = network(torch.rand(2, 1, 64, 64))
    assert (output.logits.shape, output.pooled.shape) == ((2, 3), (2, 96 + 192))
