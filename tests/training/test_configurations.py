import numpy as np
import pytest

from octreview.inference.engine import Engine
from octreview.jobs.worker import attempt

RECIPES = (
    *("moe-top2", "moe-independent-routers", "moe-homogeneous-experts", "moe-no-balancing", "moe-random-mixing"),
    *("resnet18-mcsp", "resnet18-focal", "mobilenetv3-small", "efficientnet-b0", "densenet121"),
)


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_network_of_the_paper_trains_and_its_fast_path_agrees(
    synthetic, tmp_path, set_up, tiny, events, recipe, request
):
    if recipe.startswith(("moe", "resnet18")):  # other tests resume these networks
        request.getfixturevalue("no_checkpoints")
    run = set_up(synthetic, tmp_path / "run", recipe, *tiny, "schedule.cycles=1")
    model = attempt(run, "cpu")[0].model
    (cycle,) = events(run.path, "cycle")
    assert sum(cycle["exposure"].values()) == 8 * cycle["updates"] == 24
    if recipe.startswith("moe"):
        assert [sum(stage) for stage in cycle["expert_counts"]] == [24] * 3
        assert {name: sum(own[0]) for name, own in cycle["expert_counts_by_class"].items()} == cycle["exposure"]
        assert len(cycle["router_gradients"]) == 3 and min(cycle["router_gradients"]) > 0
    pixels = np.random.default_rng(0).integers(256, size=(2, 64, 64), dtype=np.uint8)
    fast, exact = (Engine(model, "cpu", exact).run(pixels) for exact in (False, True))
    for field in fast.dtype.names:
        np.testing.assert_allclose(fast[field], exact[field], atol=0.03)


@pytest.mark.usefixtures("no_checkpoints")
def test_router_gradients_leave_out_the_routing_losses(synthetic, tmp_path, set_up, tiny, events):
    norms = []
    for balance in (0, 1000):
        run = set_up(
            synthetic, tmp_path / str(balance), "default", *tiny, "schedule.cycles=1", f"loss.balance={balance}"
        )
        attempt(run, "cpu")
        norms.append(events(run.path, "cycle")[0]["router_gradients"])
    assert norms[0] == norms[1]
