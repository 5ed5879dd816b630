import numpy as np
import pytest
import torch
from torch import nn

from octreview.inference.devices import choose_device
from octreview.inference.engine import Engine
from octreview.inference.fast import Int8Conv, folded, lowered
from octreview.inference.runner import Runner
from octreview.inference.winograd import WinogradConv
from octreview.models.card import CascadeSpec, MoESpec
from octreview.models.cascade import Cascade
from octreview.models.moe import MoE
from octreview.models.network import as_input
from octreview.models.weights import load_network
from octreview.scans.folder import ScanFolder

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]


@pytest.fixture(autouse=True)
def keep_thread_count():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def pixels(synthetic, starter):
    folder = ScanFolder(synthetic)
    return np.stack([folder.read(scan, starter.card.network.framing).pixels for scan in folder.scans()[::3]])


def choices(values):
    return values[:, :16].reshape(len(values), 4, 4).argmax(2)


def test_folding_changes_only_rounding(starter, pixels):
    network, grey = load_network(starter), as_input(torch.from_numpy(pixels[:4]))
    torch.testing.assert_close(tuple(folded(network)(grey)), tuple(network(grey)), rtol=0, atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_the_fast_path_keeps_class_and_path_whatever_is_in_the_batch(starter, pixels, device):
    exact = Engine(starter, "cpu", exact=True).run(pixels)
    fast = Engine(starter, device)
    # On a GPU the later single scans are replayed from a recording.
    together, alone = fast.run(pixels), np.concatenate([fast.run(scan[None]) for scan in pixels])
    for values in (together, alone):
        assert np.array_equal(choices(values), choices(exact))
        assert np.abs(values - exact)[:, :4].max() < 0.05


def test_close_calls_are_run_again_in_fp32(starter, pixels, monkeypatch):
    monkeypatch.setattr("octreview.inference.runner.CLOSE_CALL", np.inf)
    np.testing.assert_allclose(Engine(starter).run(pixels[:4]), Engine(starter, exact=True).run(pixels[:4]), atol=1e-4)


def test_nothing_before_the_second_router_is_rounded(pixels):
    precise = folded(MoE(MoESpec(), 4).eval().requires_grad_(False))
    quick, grey = lowered(precise, torch.device("cpu")), as_input(torch.from_numpy(pixels[:2]))
    if quick is None:
        pytest.skip("this processor has no low-precision path")
    for module in quick.modules():
        if isinstance(module, Int8Conv):
            module.register_forward_pre_hook(
                lambda _, inputs: None if inputs[0].min() >= 0 else pytest.fail("negative")
            )
    torch.testing.assert_close(quick(grey).routes[:, :2], precise(grey).routes[:, :2], rtol=0, atol=1e-6)


@pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="needs an x86 processor")
def test_int8_sums_do_not_overflow_at_full_scale():
    conv = nn.Conv2d(64, 16, 3, padding=1).requires_grad_(False)
    conv.weight.fill_(1)
    brightest_and_blank = torch.stack([torch.full((64, 8, 8), 7.0), torch.zeros(64, 8, 8)])
    torch.testing.assert_close(Int8Conv(conv)(brightest_and_blank), conv(brightest_and_blank), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("size", [(28, 28), (10, 7), (1, 1)])
def test_winograd_equals_the_direct_convolution_forward_and_back(size, monkeypatch):
    monkeypatch.setattr("octreview.inference.winograd.CHUNK_VALUES", 2**12)
    conv, x = nn.Conv2d(64, 128, 3, padding=1), torch.randn(3, 64, *size, requires_grad=True)
    outputs, weights = [WinogradConv(conv)(x), conv(x)], torch.randn(3, 128, *size)
    torch.testing.assert_close(*outputs, rtol=0, atol=1e-4)
    for ours, theirs in zip(*(torch.autograd.grad(y, (x, conv.weight), weights) for y in outputs), strict=True):
        assert (ours - theirs).abs().max() < 1e-4 * theirs.abs().max()


@pytest.mark.parametrize("device", DEVICES)
def test_a_densenet_cascade_is_the_same_folded_and_near_it_lowered(device):
    torch.manual_seed(0)
    network = (
        Cascade(CascadeSpec(backbone="densenet121.tv_in1k"), ["CNV", "DME", "NORMAL"]).eval().requires_grad_(False)
    )
    for norm in (each for each in network.modules() if isinstance(each, nn.BatchNorm2d)):
        norm.weight.uniform_(-0.5, 1.5), norm.bias.normal_(0, 0.1), norm.running_mean.normal_(0, 0.1)
    grey, place = torch.rand(2, 1, 72, 128), choose_device(device)
    plain, precise = network.features(grey), folded(network)
    for each, tolerance in ((lowered(precise, place) or precise, 0.05), (precise, 1e-4)):
        assert (each.place(place).features(grey.to(place)).cpu() - plain).norm() < tolerance * plain.norm()


@pytest.mark.parametrize(("room", "sizes", "moved"), [(3, [2] * 7, False), (0, [], True)])
def test_out_of_gpu_memory_the_batch_shrinks_and_then_the_cpu_takes_over(
    starter, pixels, monkeypatch, room, sizes, moved
):
    expected, on_gpu = Engine(starter, "cpu").run(pixels), []

    class Cramped:
        def __init__(self, model, device, exact):
            self.device, self._real = device, Runner(model, torch.device("cpu"), exact)
            self.forget_recordings = self._real.forget_recordings

        def run(self, batch):
            if self.device.type == "cuda":
                if len(batch) > room:
                    raise torch.OutOfMemoryError("CUDA out of memory.")
                on_gpu.append(len(batch))
            return self._real.run(batch)

    monkeypatch.setattr("octreview.inference.engine.Runner", Cramped)
    monkeypatch.setattr("octreview.inference.engine.choose_device", lambda name: torch.device("cuda"))
    engine = Engine(starter)
    assert np.array_equal(choices(engine.run(pixels)), choices(expected))
    assert (on_gpu, not engine.on_gpu, "CPU" in engine.notice) == (sizes, moved, moved)
