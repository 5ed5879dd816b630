import copy
from functools import partial

import pytest
import timm
import torch
import torch.nn.functional as F
from torch._subclasses import FakeTensorMode

from octreview.models.card import MoESpec
from octreview.models.experts import EXPERT_KERNELS
from octreview.models.moe import LightMoE, MoE
from octreview.models.resnet import ResNet18


def count(module):
    return sum(parameter.numel() for parameter in module.parameters() if parameter.requires_grad)


@pytest.mark.parametrize("standardise", [False, True])
def test_the_parameter_count_is_the_papers(standardise):
    network = MoE(MoESpec(standardise_routers=standardise), 4)
    assert (count(network), count(network.backbone)) == (11_566_384, 11_178_564)


def by_the_equations(spec, module, features, earlier):
    """Equations 27 and 32 to 40, one scan at a time. Scans meet only in their expert's batch statistics."""
    routes = [
        module.router(torch.cat([scan.mean((1, 2)), *(stage[index] for stage in earlier)])).softmax(0)
        for index, scan in enumerate(features)
    ]
    results = list(features)
    for k, (size, dilation) in enumerate(EXPERT_KERNELS if spec.heterogeneous else [(3, 1)] * 4):
        own = [index for index, p in enumerate(routes) if k in p.topk(spec.top_k).indices]
        if not own:
            continue

        def norm(layer, scans, k=k):
            statistics = (layer.running_mean[k], layer.running_var[k])
            return F.batch_norm(torch.stack(scans), *statistics, layer.weight[k], layer.bias[k], module.training)

        weight, pad = module.filters[k].weight, dilation * (size // 2)
        hidden = [F.conv2d(features[index], module.reduce.weight[k].T[..., None, None]) for index in own]
        hidden = norm(module.reduce_norm, hidden).relu()
        hidden = [F.conv2d(scan, weight, None, 1, pad, dilation, len(weight)) for scan in hidden]
        hidden = norm(module.filter_norm, hidden).relu()
        hidden = [F.conv2d(scan, module.restore.weight[k].T[..., None, None]) for scan in hidden]
        for index, expert in zip(own, norm(module.restore_norm, hidden), strict=True):
            p = routes[index]
            gate = 1 + p[k] - p[k].detach() if spec.top_k == 1 else p[k] / p.topk(2).values.sum()
            results[index] = results[index] + gate * expert
    return torch.stack(results), torch.stack(routes)


@pytest.mark.parametrize("spec", [MoESpec(), MoESpec(top_k=2), MoESpec(heterogeneous=False)])
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("choices", [(0, 1, 2, 3, 3, 2, 1, 0), (0, 0, 0, 2, 3, 3)], ids=["all", "one or no scan"])
def test_outputs_gradients_and_statistics_follow_the_equations(spec, training, choices):
    torch.manual_seed(0)
    ours = LightMoE(16, 1, spec).double().train(training)
    with torch.no_grad():
        for name, tensor in ours.state_dict().items():
            if "norm" in name:
                tensor.uniform_(0.5, 1.5)
        # The earlier stage's probabilities steer this router, so the test can say who gets which scan.
        ours.router[1].weight[:4, 16:] += 2 * torch.eye(4)
        ours.router[3].weight[:, :4] += torch.eye(4)
    theirs = copy.deepcopy(ours)
    inputs = (torch.randn(len(choices), 16, 9, 7).double(), F.one_hot(torch.tensor(choices), 4).double())
    direction = torch.randn_like(inputs[0])

    def run(function, module):
        features, earlier = (tensor.clone().requires_grad_() for tensor in inputs)
        out, routes = function(module, features, [earlier])
        assert tuple(routes.argmax(1).tolist()) == choices
        (out * direction).sum().backward()
        gradients = [
            torch.zeros_like(p) if p.grad is None else p.grad for p in (features, earlier, *module.parameters())
        ]
        return [out, routes, *gradients, *module.buffers()]

    torch.testing.assert_close(
        run(LightMoE.forward, ours), run(partial(by_the_equations, spec), theirs), rtol=1e-9, atol=1e-9
    )


@pytest.mark.parametrize("standardise", [False, True])
def test_the_classification_loss_alone_reaches_all_three_routers(standardise):
    torch.manual_seed(0)
    network = MoE(MoESpec(standardise_routers=standardise), 4)
    F.cross_entropy(network(torch.rand(8, 1, 64, 64)).logits, torch.arange(8) % 4).backward()
    for mixture in network.mixtures:
        for parameter in mixture.router.parameters():
            assert parameter.grad.isfinite().all() and parameter.grad.norm() > 0


def test_a_step_needs_no_values_on_the_host():
    # Fake tensors hold no data, so any read-back or data-dependent shape would raise.
    with FakeTensorMode():
        output = MoE(MoESpec(standardise_routers=True), 4)(torch.empty(4, 1, 64, 64))
        output.logits.sum().backward()
    assert output.routes.shape == (4, 3, 4)


def test_training_traces_as_one_graph():
    network, grey = MoE(MoESpec(standardise_routers=True), 4), torch.rand(4, 1, 64, 64)
    traced = torch.compile(copy.deepcopy(network), backend="eager", fullgraph=True)
    torch.testing.assert_close(traced(grey).logits, network(grey).logits)


def test_routers_stay_in_fp32_under_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        output = MoE(MoESpec(standardise_routers=True), 4)(torch.rand(2, 1, 64, 64))
    assert (output.logits.dtype, output.routes.dtype) == (torch.bfloat16, torch.float32)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_forward_pass_replays_as_a_cuda_graph():
    network, grey = MoE(MoESpec(standardise_routers=True), 4).cuda().eval(), torch.rand(8, 1, 224, 224, device="cuda")
    with torch.no_grad():
        network(grey)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            output = network(grey)
        grey.uniform_()
        graph.replay()
        torch.testing.assert_close(output.logits, network(grey).logits, rtol=1e-3, atol=1e-3)


def test_independent_routers_read_no_earlier_probabilities():
    assert count(MoE(MoESpec(progressive=False), 4)) == 11_566_384 - 128 * (4 + 8)
    module, features = LightMoE(16, 1, MoESpec(progressive=False)).eval(), torch.rand(2, 16, 4, 4)
    assert torch.equal(*(module(features, [torch.rand(2, 4)])[1] for _ in range(2)))


def test_its_resnet_is_the_one_that_timm_builds():
    theirs = timm.create_model("resnet18.tv_in1k", num_classes=4, zero_init_last=False).eval()
    ours = ResNet18(classes=4).eval()
    ours.load_state_dict(theirs.state_dict())
    features = torch.randn(2, 64, 32, 32)
    for name in ("maxpool", "layer1", "layer2", "layer3", "layer4"):
        expected = theirs.get_submodule(name)(features)
        torch.testing.assert_close(ours.get_submodule(name)(features), expected)
        features = expected
    assert ResNet18.pretrained_cfg.items() <= theirs.pretrained_cfg.items()
