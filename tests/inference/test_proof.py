"""A backend is used only once it has matched the reference here."""

import numpy as np
import pytest
import torch
from planted_faults import break_bfloat16_gradient, rewrite_every_backbone

from octreview.inference.backends.backend import Backend
from octreview.inference.backends.fusion import GreyConv
from octreview.inference.backends.gradients import choose_training_backend, compare_gradients
from octreview.inference.backends.proof import Mismatch, first_proven, probe_scans
from octreview.inference.backends.winograd import _Convolution
from octreview.inference.devices import CPU
from octreview.inference.engine import Engine
from octreview.models.card import Card, CnnSpec, MoESpec
from octreview.models.moe import MoE
from octreview.models.weights import build_network, load_gate, save_model

FAST = Backend(CPU, fused=True)
SMALL_MOE = MoESpec(input_size=64)


def test_a_result_is_remembered_for_one_network_torch_and_processor(monkeypatch, notices):
    tried = []

    def choose(subject="one"):
        return first_proven([FAST, Backend(CPU)], subject, tried.append)

    assert (choose(), choose(), len(tried)) == (FAST, FAST, 1)
    choose("another")
    monkeypatch.setattr(torch, "__version__", "9.9")
    choose()
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": "another"})
    choose()
    assert tried == [FAST] * 4 and notices == []


def test_a_fault_is_remembered_but_a_lack_of_memory_and_a_damaged_record_are_not(home, notices):
    def fail(error):
        def compare(backend):
            raise error

        return first_proven([FAST, Backend(CPU)], "one", compare)

    with pytest.raises(MemoryError):
        fail(MemoryError())
    assert fail(AttributeError("no such operator")) == fail(Mismatch("never asked")) == Backend(CPU)
    assert notices == [
        "The backend 'FP32 with fused layers' failed on this computer (no such operator), so the slower "
        "'FP32 reference' is used."
    ]
    for file in (home / "cache" / "proofs").iterdir():
        file.write_text("[")
    assert first_proven([FAST, Backend(CPU)], "one", lambda backend: None) == FAST


@pytest.mark.parametrize("fault", ["wrong answers", "an exception", "an exception after the proof"])
def test_a_faulty_fast_path_falls_back_to_the_references_answers(starter, monkeypatch, notices, fault):
    pixels, forward = probe_scans(starter.card.network.framing), GreyConv.forward
    expected = Engine(starter, "cpu", exact=True).run(pixels)
    engine = Engine(starter, "cpu") if fault == "an exception after the proof" else None
    wrong = fault == "wrong answers"
    monkeypatch.setattr(GreyConv, "forward", lambda self, grey: forward(self, grey * 0.9) if wrong else self.missing)
    engine = engine or Engine(starter, "cpu")
    assert np.array_equal(engine.run(pixels), expected)
    assert engine.backend.is_reference and len(notices) == 1 and "\n" not in notices[0]


def test_a_rewrite_of_a_backbone_that_it_does_not_understand_is_caught(tmp_path, monkeypatch, notices):
    card = Card(name="m", network=CnnSpec(backbone="tf_efficientnet_b0.in1k", input_size=64), classes=["A", "B"])
    model = save_model(tmp_path, build_network(card.network, card.classes), load_gate(None), card)
    rewrite_every_backbone(monkeypatch)
    assert Engine(model, "cpu").backend.is_reference and len(notices) == 1


@pytest.mark.parametrize("size", [112, 224])
def test_the_moes_bfloat16_gradients_are_the_references(size):
    """At these sizes, torch 2.14's bfloat16 kernel for the dilated filters is wrong on a CPU with AVX512-BF16."""
    spec = MoESpec(input_size=size, view="retina", standardise_routers=True)
    assert compare_gradients(MoE(spec, 4), spec, Backend(CPU, "bfloat16")) < 0.02


def test_a_wrong_gradient_in_one_layer_leads_to_fp32(monkeypatch, notices):
    break_bfloat16_gradient(monkeypatch)
    assert choose_training_backend(MoE(SMALL_MOE, 4), SMALL_MOE, CPU, "bf16").precision == "FP32"
    assert len(notices) == 1 and "the weight gradient of mixtures.0.filters.2 differs" in notices[0]


def test_a_wrong_input_gradient_of_winograds_convolution_is_caught(monkeypatch):
    network, backend, backward = MoE(SMALL_MOE, 4), Backend(CPU, winograd=True), _Convolution.backward
    assert compare_gradients(network, SMALL_MOE, backend) < 1e-3

    def mirrored(context, gradient):
        to_input, to_kernels = backward(context, gradient)
        return to_input.flip(1), to_kernels

    monkeypatch.setattr(_Convolution, "backward", staticmethod(mirrored))
    with pytest.raises(Mismatch, match=r"the input gradient of backbone\.layer1"):
        compare_gradients(network, SMALL_MOE, backend)


def test_a_proof_leaves_the_network_and_the_random_numbers_as_they_were(device):
    network = MoE(SMALL_MOE, 4).place(torch.device(device))
    weights, random_state = {name: each.clone() for name, each in network.state_dict().items()}, torch.get_rng_state()
    compare_gradients(network, SMALL_MOE, Backend(torch.device(device)))
    assert all(torch.equal(each, weights[name]) for name, each in network.state_dict().items())
    assert torch.equal(torch.get_rng_state(), random_state)
