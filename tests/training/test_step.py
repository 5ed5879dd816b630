import copy
from dataclasses import replace

import pytest
import torch

from octreview.inference.backends.backend import Backend
from octreview.inference.backends.gradients import choose_training_backend
from octreview.inference.devices import CPU
from octreview.models.weights import build_network
from octreview.training.config.recipe import load_recipe
from octreview.training.fit import step as step_module
from octreview.training.fit.checkpoint import LoopState
from octreview.training.fit.losses import KeptClassLoss
from octreview.training.fit.step import Step

UNCHANGED = ["augmentation.flip=false", "augmentation.rotation=0", "augmentation.shift=0", "augmentation.zoom=[1,1]"]
RECIPE = load_recipe("mcsp-moe", ["network.input_size=64", *UNCHANGED])


def losses(network, backend, updates, recipe=RECIPE):
    torch.manual_seed(0)
    random, state, device = torch.Generator().manual_seed(0), LoopState(), backend.device
    step = Step(network.place(device).train(), recipe, ["a", "b", "c", "NORMAL"], torch.ones(4, device=device), backend)
    found = []
    for update in range(updates):
        pixels = torch.randint(256, (8, 64, 64), generator=random, dtype=torch.uint8).to(device)
        labels = torch.arange(8, device=device) % 4
        found.append(step(pixels, labels, 1e-5 * (update + 1), state, first_of_cycle=update % 7 == 0).item())
    return found, step


@pytest.fixture
def network():
    torch.manual_seed(0)
    return build_network(RECIPE.network, list("abcd"))


def test_winograd_training_follows_the_plain_loop_and_leaves_the_network_as_it_was(network):
    plain, layers = losses(copy.deepcopy(network), Backend(CPU), 3)[0], list(network.modules())
    assert losses(network, Backend(CPU, winograd=True), 3)[0] == pytest.approx(plain, rel=1e-2)
    assert list(network.modules()) == layers


def test_a_gpus_step_follows_the_plain_loop(network, gpu, notices):
    backend = choose_training_backend(network, RECIPE.network, torch.device(gpu), "fp32")
    plain = losses(copy.deepcopy(network), Backend(backend.device), 10)[0]
    found, step = losses(network, backend, 10)
    assert found == pytest.approx(plain, rel=5e-2) and notices == []
    assert (step._graph is not None) == gpu.startswith("cuda")


def test_the_default_step_can_be_captured_and_its_replays_follow_the_plain_loop(network, graphs, notices):
    recipe = load_recipe("default", ["network.input_size=64"])
    backend = choose_training_backend(network, recipe.network, CPU, "fp32")
    plain = losses(copy.deepcopy(network), replace(backend, cuda_graphs=False), 10, recipe)[0]
    assert losses(network, backend, 10, recipe)[0] == pytest.approx(plain, rel=1e-3)
    assert [graph.replays for graph in graphs] == [1, 5] and notices == []  # the proof's, and the step's


def test_a_step_that_cannot_be_captured_says_so_and_loses_no_update(network, graphs, monkeypatch, notices):
    plain, routing_loss = losses(copy.deepcopy(network), Backend(CPU), 6)[0], step_module.routing_loss
    monkeypatch.setattr(
        step_module, "routing_loss", lambda routes, recipe: routing_loss(routes, recipe) + 0 * routes.sum().item()
    )
    assert losses(network, Backend(CPU, cuda_graphs=True), 6)[0] == pytest.approx(plain, rel=1e-3)
    assert len(notices) == 1 and "'FP32 with CUDA graphs' failed" in notices[0]


def test_a_step_that_keeps_a_class_can_be_captured(network, graphs, notices):
    classes = ["a", "b", "c", "NORMAL"]
    loss = KeptClassLoss(classes, ["NORMAL"], ["a", "b", "NORMAL"], CPU)
    step = Step(network.train(), RECIPE, classes, torch.ones(3), Backend(CPU, cuda_graphs=True), loss)
    kept_bias, state = network.backbone.fc.bias[3].item(), LoopState()
    for update in range(6):
        step(torch.randint(256, (3, 64, 64), dtype=torch.uint8), torch.arange(3), 1e-4, state, update == 0)
    assert graphs[0].replays > 0 and notices == []
    assert network.backbone.fc.bias[3].item() == pytest.approx(kept_bias, abs=1e-6)
