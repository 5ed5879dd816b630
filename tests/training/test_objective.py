import math

import numpy as np
import pytest
import torch

from octreview.training.config.recipe import Augmentation, load_recipe
from octreview.training.data.augment import augment
from octreview.training.fit.loop import rate_factor
from octreview.training.fit.losses import class_weights, classification_loss, indecision_loss, routing_loss


def test_the_papers_loss_by_hand():
    probabilities = [0.7, 0.1, 0.1, 0.1]
    routes = torch.tensor([[[1.0, 0, 0, 0], [0.25] * 4, [0.25] * 4]])
    smoothed = -sum((0.95 * (index == 0) + 0.05 / 4) * math.log(p) for index, p in enumerate(probabilities))
    balance = (0.75**2 + 3 * 0.25**2) / 4 / 3
    recipe = load_recipe("mcsp-moe").loss
    loss = classification_loss(torch.tensor([probabilities]).log(), torch.tensor([0]), torch.ones(4), recipe)
    assert (loss + routing_loss(routes, recipe)).item() == pytest.approx(smoothed + 0.05 * balance)


@pytest.mark.parametrize(
    ("recipe", "weights", "focus"),
    [
        ("resnet18", [1, 1], 0),
        ("resnet18-weighted", [1 / 20_000, 1 / 5_000], 0),
        ("resnet18-class-balanced", [1e-4 / (1 - 0.9999**20_000), 1e-4 / (1 - 0.9999**5_000)], 0),
        ("resnet18-focal", [1, 1], 2),
    ],
)
def test_the_four_losses_by_hand(recipe, weights, focus):
    probabilities, loss = np.array([[0.8, 0.2], [0.4, 0.6]]), load_recipe(recipe).loss
    smoothed = -((0.95 * np.eye(2) + 0.025) * np.log(probabilities)).sum(1)
    expected = np.average((1 - probabilities.diagonal()) ** focus * smoothed, weights=weights)
    ours = class_weights(torch.tensor([20_000, 5_000]), loss)
    logits = torch.tensor(probabilities).log()
    assert classification_loss(logits, torch.tensor([0, 1]), ours, loss).item() == pytest.approx(expected)


def test_indecision_is_lowest_when_scans_commit_to_different_experts():
    spread, same, tied = torch.eye(4), torch.eye(4)[[0] * 4], torch.full((4, 4), 0.25)
    losses = [indecision_loss(routes[:, None]).item() for routes in (spread, same, tied)]
    assert losses == pytest.approx([-math.log(4), 0, 0])


def test_one_warm_up_then_one_cosine_down_to_a_twentieth():
    optimiser = load_recipe("mcsp-moe").optimiser
    factors = np.array([rate_factor(update, 15_715, optimiser) for update in range(15_715)])
    assert factors[:785] == pytest.approx(np.linspace(1 / 785, 1, 785))
    assert (np.diff(factors[785:]) < 0).all()
    assert factors[[785, (785 + 15_714) // 2, -1]] == pytest.approx([1, 0.525, 0.05], abs=1e-4)


def test_no_augmentation_changes_nothing():
    grey = torch.rand(3, 1, 32, 32)
    torch.testing.assert_close(augment(grey, Augmentation()), grey)


def test_vertical_scale_shrinks_only_the_height_and_the_border_can_be_white():
    out = augment(torch.full((1, 1, 40, 40), 0.5), Augmentation(vertical_scale=(0.5, 0.5), white_border=1))[0, 0]
    assert (out[:9] == 1).all() and torch.allclose(out[11:29], torch.tensor(0.5), atol=1e-4)


def test_each_scan_gets_its_own_changes_within_range():
    out = augment(torch.rand(1, 1, 32, 32).expand(16, -1, -1, -1), load_recipe("default").augmentation)
    assert len(out.sum((1, 2, 3)).unique()) == 16 and 0 <= out.min() <= out.max() <= 1
