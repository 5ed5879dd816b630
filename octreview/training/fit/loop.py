"""The training loop runs one optimiser and learning-rate curve over all cycles, and selects on validation."""

import copy
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.errors import UserError
from octreview.evaluation import metrics
from octreview.evaluation.metrics import Integers
from octreview.evaluation.routing import collapse_notice
from octreview.inference.backends.gradients import choose_training_backend
from octreview.models.network import Network
from octreview.training.config.recipe import Optimiser
from octreview.training.data.mcsp import make_plan
from octreview.training.data.pixels import to_device
from octreview.training.data.protocol import Partition
from octreview.training.data.samplers import cycles_of
from octreview.training.fit.checkpoint import Checkpointer
from octreview.training.fit.context import Context
from octreview.training.fit.losses import class_weights
from octreview.training.fit.start import enter_training_mode
from octreview.training.fit.step import Step, chosen_experts

LOSS_POINTS = 400  # reading the loss makes the host wait for the GPU, so it is logged about this often in a run
VALIDATION_BATCH = 32
DIVERGED = "Training diverged. Start a new run with a lower optimiser.learning_rate."


def rate_factor(update: int, total: int, recipe: Optimiser) -> float:
    """Warm up linearly, then follow a cosine down to the final rate at the last update. Updates count from 0."""
    warm_up_updates = int(total * recipe.warm_up)
    if update < warm_up_updates:
        return (update + 1) / warm_up_updates
    cosine = (1 + math.cos(math.pi * (update - warm_up_updates) / max(1, total - warm_up_updates - 1))) / 2
    return recipe.final_rate + (1 - recipe.final_rate) * cosine


class Validation(NamedTuple):
    macro_f1: float
    loss: float
    sensitivity: dict[str, float]  # by class
    expert_counts: list[list[int]]  # scans by stage and expert; empty for a network without experts


class Trainer:
    """A trainer fits one network to one partition, from its last checkpoint if there is one."""

    def __init__(self, network: Network, partition: Partition, context: Context) -> None:
        self.network = network.place(context.device)
        self._partition = partition
        self._context = context
        self._data = context.data
        self._recipe = context.recipe
        self._log = context.log
        self._plan = make_plan(partition.train, self._data.labels, partition.groups, self._recipe.schedule)
        self._total_updates = self._plan.total_updates
        self._step = self._make_step()
        self._checkpointer = Checkpointer(context.checkpoint, network, self._step.optimiser, self._log)
        self._state = self._checkpointer.state

    def _make_step(self) -> Step:
        data, recipe, device = self._data, self._recipe, self._context.device
        _, counts = np.unique(data.labels[self._partition.train], return_counts=True)
        weights = class_weights(torch.from_numpy(counts), recipe.loss).to(device)
        backend = choose_training_backend(self.network, recipe.network, device, recipe.precision)
        return Step(self.network, recipe, data.classes, weights, backend, self._context.loss())

    def fit(self, on_best: Callable[[], object] | None = None) -> None:
        """Train, and leave the network with its best weights. `on_best` is called whenever it has new best ones."""
        state = self._state
        self._log.event(
            "plan",
            blocks=self._plan.block_sizes(self._data.labelled_classes),
            batch_size=self._plan.batch_size,
            updates=self._total_updates,
            done=state.update,
            backend=self._step.backend.name,
        )
        self._log.progress("Training", state.update, self._total_updates, self._plan.batch_size)
        cycles = cycles_of(self._plan, self._data.labels, self._recipe.schedule, self._recipe.seed)
        first_update = 0
        for cycle, batches in enumerate(cycles, 1):
            self._train_cycle(cycle, batches, first_update, on_best)
            first_update += len(batches)
        if state.update < self._total_updates:
            self._log.stopped_early = True
            self._log.note(f"Stopped after {state.update:,} of {self._total_updates:,} updates.")
        self.network.load_state_dict(state.best_weights, strict=False)

    def _train_cycle(
        self, cycle: int, batches: Integers, first_update: int, on_best: Callable[[], object] | None
    ) -> None:
        state = self._state
        enter_training_mode(self.network, keeps_classes=bool(self._data.kept_classes))
        for position in range(state.update - first_update, len(batches)):  # a resumed run skips what it has done
            if state.finished:
                return
            self._update(batches[position], first_of_cycle=position == 0)
            state.finished = state.update == self._total_updates or self._log.should_stop()
            if position + 1 == len(batches) or state.finished:
                self._end_cycle(cycle, batches[: position + 1], on_best)
            self._checkpointer.after_update(self._total_updates, self._plan.batch_size, must_save=state.finished)

    def _update(self, batch: Integers, first_of_cycle: bool) -> None:
        state, optimiser = self._state, self._recipe.optimiser
        rate = optimiser.learning_rate * rate_factor(state.update, self._total_updates, optimiser)
        labels = to_device(self._data.labels[batch], self._context.device)
        loss = self._step(self._context.pixels[batch], labels, rate, state, first_of_cycle)
        if state.update % max(1, self._total_updates // LOSS_POINTS) == 0:
            self._log.event("update", update=state.update, loss=finite_loss(loss), learning_rate=rate)

    def _end_cycle(self, cycle: int, presented: Integers, on_best: Callable[[], object] | None) -> None:
        state = self._state
        self._log.event("progress", task="Validating", done=0, total=0)
        validation = self._validate(self._partition.validation)
        tie_break = -validation.loss if self._recipe.tie_break == "validation loss" else 0
        score = (validation.macro_f1, tie_break)
        is_best = score > state.best_score
        self._log_cycle(cycle, presented, validation, is_best)
        if is_best:
            state.best_score = score
            state.best_weights = copy.deepcopy(self.network.own_state())
            if on_best:
                on_best()

    def _log_cycle(self, cycle: int, presented: Integers, validation: Validation, is_best: bool) -> None:
        counts_by_class = self._state.expert_counts.cpu().numpy()
        expert_counts = counts_by_class.sum(0)
        self._log.event(
            "cycle",
            cycle=cycle,
            updates=self._state.update,
            macro_f1=validation.macro_f1,
            validation_loss=validation.loss,
            sensitivity=validation.sensitivity,
            exposure=self._data.count_by_class(presented),
            expert_counts=expert_counts.tolist(),
            expert_counts_by_class=dict(zip(self._data.classes, counts_by_class.tolist(), strict=False)),
            validation_expert_counts=validation.expert_counts,
            router_gradients=self._state.router_gradients.tolist(),
            best=is_best,
        )
        result = f"Cycle {cycle} of {self._recipe.schedule.cycles}: validation macro-F1 {validation.macro_f1:.1%}."
        collapse = collapse_notice(expert_counts) or collapse_notice(np.array(validation.expert_counts))
        self._log.note(f"{result} {collapse}".strip())

    @torch.no_grad()
    def predict(self, scans: Integers) -> tuple[Tensor, Tensor | None]:
        """Return the logits and any routing probabilities, on the CPU."""
        self.network.eval()
        batches = np.array_split(scans, math.ceil(len(scans) / VALIDATION_BATCH))
        outputs = [self.network(self._context.input(batch)) for batch in batches]
        logits = torch.cat([output.logits for output in outputs]).cpu()
        if outputs[0].routes is None:
            return logits, None
        return logits, torch.cat([output.routes for output in outputs]).cpu()

    def _validate(self, scans: Integers) -> Validation:
        logits, routes = self.predict(scans)
        truth = self._data.labels[scans]
        loss = finite_loss(F.cross_entropy(logits, torch.from_numpy(truth)))
        confusion = metrics.confusion(truth, logits.argmax(1).numpy(), len(self._data.classes))
        sensitivities = zip(self._data.classes, metrics.class_metrics(confusion)["sensitivity"].tolist(), strict=True)
        return Validation(
            macro_f1=float(metrics.overall_metrics(confusion)["macro_f1"]),
            loss=loss,
            sensitivity={name: value for name, value in sensitivities if math.isfinite(value)},
            expert_counts=[] if routes is None else chosen_experts(routes).sum(0).tolist(),
        )


def finite_loss(loss: Tensor) -> float:
    value = loss.item()
    if not math.isfinite(value):
        raise UserError(DIVERGED)
    return value
