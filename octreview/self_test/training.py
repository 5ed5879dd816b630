"""These checks test that training follows the reference, and that a run ends in a model that predicts."""

import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import torch

from octreview.cache import Cache
from octreview.domain.classes import DEFAULT_CLASSES
from octreview.imaging.drawn.synthetic import write_synthetic_folder
from octreview.inference.backends.backend import Backend
from octreview.inference.backends.cuda_graph import WARM_UP_CALLS
from octreview.inference.backends.gradients import choose_training_backend, compare_gradients
from octreview.inference.backends.proof import Mismatch, probe_scans, require_close
from octreview.inference.devices import CPU
from octreview.inference.runners.rounding import LARGEST_CHANGE
from octreview.inference.runners.threads import use_every_core
from octreview.jobs.worker import attempt
from octreview.models.network import Network
from octreview.models.saved import SavedModel
from octreview.models.weights import load_network
from octreview.self_test.prediction import compare_with_reference
from octreview.support.parallel import no_progress
from octreview.training.config.recipe import Augmentation, Recipe, load_recipe
from octreview.training.fit.checkpoint import LoopState
from octreview.training.fit.step import Step
from octreview.training.runs.history import read_history
from octreview.training.runs.request import Request
from octreview.training.runs.run_folder import RunFolder

UNTIMED_UPDATES = WARM_UP_CALLS + 2  # the first of a cycle, the warm-up and any capture
TIMED_UPDATES = 3
LEARNING_RATE = 3e-5
ALLOWED_IN_LOSS = 0.05
SHORT_RUN = (
    "pretrained=false",
    "network.input_size=112",
    "schedule.batch_size=8",
    "schedule.cycles=1",
    "schedule.min_updates=8",
    "checkpoint_seconds=0",
)
INTERRUPTED_AFTER = 3  # updates


def check_updates(device: torch.device) -> str:
    """Train the starter MoE a little further at its real size, which decides the kernels that torch picks."""
    use_every_core()
    starter = SavedModel.open("moe")
    recipe = load_recipe("default").model_copy(update={"augmentation": Augmentation()})
    network = load_network(starter).requires_grad_()
    backend = choose_training_backend(network, recipe.network, device, recipe.precision)
    gradient_difference = compare_gradients(network, recipe.network, backend)
    expected, reference_rate = _timed_losses(network, recipe, starter.card.outputs, Backend(CPU))
    found, rate = _timed_losses(network, recipe, starter.card.outputs, backend)
    loss_difference = np.abs(found - expected).max()
    require_close("The loss", loss_difference, ALLOWED_IN_LOSS)
    return (
        f"{backend.name}, {rate:,.0f} scans/s (CPU reference {reference_rate:,.0f}); "
        f"each layer's gradient within {gradient_difference:.2%}, the loss within {loss_difference:.4f}."
    )


def _timed_losses(network: Network, recipe: Recipe, classes: list[str], backend: Backend) -> tuple[np.ndarray, float]:
    """Return the loss of each update, and the scans a second."""
    network = network.cpu_copy().place(backend.device).train()
    step = Step(network, recipe, classes, torch.ones(len(classes), device=backend.device), backend)
    scans = torch.from_numpy(probe_scans(recipe.network.framing))
    pixels = torch.cat([scans, scans.flip(2)]).to(backend.device)
    labels = torch.tensor([classes.index(name) for name in DEFAULT_CLASSES]).repeat(2).to(backend.device)
    state = LoopState()
    losses = []
    ends = []
    for update in range(UNTIMED_UPDATES + TIMED_UPDATES):
        losses.append(step(pixels, labels, LEARNING_RATE, state, first_of_cycle=update == 0).item())
        ends.append(time.perf_counter())
    return np.array(losses), TIMED_UPDATES * len(pixels) / (ends[-1] - ends[UNTIMED_UPDATES - 1])


class _Interruption(BaseException):
    """Like a kill, it is not caught as a failure of the run."""


def check_run(device: torch.device, scratch: Path) -> str:
    run = RunFolder(scratch / "run")
    scans = write_synthetic_folder(scratch / "scans")
    with closing(Cache()) as cache:
        Request(scans, run.path, settings=SHORT_RUN, device=str(device)).set_up(cache, no_progress)

    def interrupt(task: str, done: int, total: int) -> None:
        if (task, done) == ("Training", INTERRUPTED_AFTER):
            raise _Interruption

    with suppress(_Interruption):
        attempt(run, str(device), interrupt)
    attempt(run, str(device))
    plan = read_history(run.events).latest["plan"]
    if plan["done"] != INTERRUPTED_AFTER:
        raise Mismatch(f"It resumed after update {plan['done']}, but was interrupted after {INTERRUPTED_AFTER}.")
    model = SavedModel.open(run.path)
    if not model.card.calibration.fitted_on:
        raise Mismatch("The saved model is not calibrated.")
    predicting = compare_with_reference(model, device, LARGEST_CHANGE)
    return f"trained with {plan['backend']}, resumed, calibrated, saved and loaded. Its model runs with {predicting}"
