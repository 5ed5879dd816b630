import copy

import pytest
import torch

from octreview.inference.winograd import with_winograd
from octreview.models.weights import build_network
from octreview.training.checkpoint import LoopState
from octreview.training.recipe import load_recipe
from octreview.training.step import Step


def losses(network, device, updates, plain=False):
    recipe = load_recipe(
        "mcsp-moe",
        ["augmentation.flip=false", "augmentation.rotation=0", "augmentation.shift=0", "augmentation.zoom=[1,1]"],
    )
    random, state = torch.Generator().manual_seed(0), LoopState()
    step = Step(network.place(torch.device(device)).train(), recipe, "abcd", torch.ones(4, device=device), 0)
    found = []
    for update in range(updates):
        pixels = torch.randint(256, (8, 64, 64), generator=random, dtype=torch.uint8).to(device)
        labels = torch.arange(8, device=device) % 4
        found.append(step(pixels, labels, 1e-5 * (update + 1), state, first_of_cycle=plain or update % 7 == 0).item())
    return found, step


@pytest.fixture
def network():
    torch.manual_seed(0)
    return build_network(load_recipe("mcsp-moe").network, list("abcd"))


def test_winograd_training_follows_the_plain_loop_and_leaves_the_network_as_it_was(network):
    plain, layers = losses(copy.deepcopy(network), "cpu", 3)[0], list(network.modules())
    with with_winograd(network.place(torch.device("cpu"))):
        assert losses(network, "cpu", 3)[0] == pytest.approx(plain, rel=1e-2)
    assert list(network.modules()) == layers


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_recorded_step_follows_the_plain_loop(network):
    plain = losses(copy.deepcopy(network), "cuda", 10, plain=True)[0]
    recorded, step = losses(network, "cuda", 10)
    assert step._usual.recorded and recorded == pytest.approx(plain, rel=5e-2)
