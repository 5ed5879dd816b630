"""The one training loop: a single optimiser and learning-rate curve over all cycles, selected on validation."""

import copy
import math
import time
from collections.abc import Callable
from functools import partial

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
from octreview.training.fit.checkpoint import LoopState, restore, store
from octreview.training.fit.context import Context
from octreview.training.fit.losses import class_weights
from octreview.training.fit.step import Step, chosen_experts
from octreview.training.runs.events import Cancelled

LOSS_POINTS = 400  # reading the loss makes the host wait for the GPU, so it is logged about this often a run
VALIDATION_BATCH = 32
DIVERGED = "Training diverged. Start a new run with a lower optimiser.learning_rate."


def rate_factor(update: int, total: int, recipe: Optimiser) -> float:
    """Linear warm-up, then a cosine down to the final rate at the last update. Updates count from 0."""
    warm = int(total * recipe.warm_up)
    if update < warm:
        return (update + 1) / warm
    cosine = (1 + math.cos(math.pi * (update - warm) / max(1, total - warm - 1))) / 2
    return recipe.final_rate + (1 - recipe.final_rate) * cosine


class Trainer:
    def __init__(self, network: Network, context: Context) -> None:
        recipe, device = context.recipe, context.device
        self.network, self.context = network.place(device), context
        self.data, self.recipe, self.device, self.log = context.data, recipe, device, context.log

    def fit(self, partition: Partition, on_best: Callable[[], object] = lambda: None) -> None:
        """Train from the last checkpoint, calling `on_best` while the network holds the best weights so far.
        It ends holding them."""
        plan = make_plan(partition.train, self.data.labels, partition.groups, self.recipe.schedule)
        blocks = {name: list(map(len, own)) for name, own in zip(self.data.classes, plan.blocks, strict=True)}
        total, counts = plan.total_updates, torch.from_numpy(self.data.labels[partition.train]).bincount()
        weights = class_weights(counts, self.recipe.loss).to(self.device)
        backend = choose_training_backend(self.network, self.recipe.network, self.device, self.recipe.precision)
        self._step = step = Step(self.network, self.recipe, self.data.classes, weights, backend)
        state = restore(self.context.checkpoint, self.network, step.optimiser, self.log.note)
        self.log.event(
            "plan", blocks=blocks, batch_size=plan.batch_size, updates=total, done=state.update, backend=backend.name
        )
        self.log.progress("Training", state.update, total, plan.batch_size)
        save = partial(store, self.context.checkpoint, self.network, step.optimiser, state)
        saved, start = time.monotonic(), 0
        for cycle, batches in enumerate(cycles_of(plan, self.data.labels, self.recipe.schedule, self.recipe.seed), 1):
            self.network.train()
            while not state.over and (place := state.update - start) < len(batches):
                self._update(batches[place], state, total, first_of_cycle=place == 0)
                state.over = state.update == total or self.log.stop_wished()
                if place + 1 == len(batches) or state.over:
                    self._end_cycle(cycle, batches[: place + 1], partition.validation, state, on_best)
                if state.over or time.monotonic() - saved >= self.recipe.checkpoint_seconds:
                    save()
                    saved = time.monotonic()
                try:
                    self.log.progress("Training", state.update, total, plan.batch_size)
                except Cancelled:
                    save()
                    raise
            start += len(batches)
        if state.update < total:
            self.log.stopped_early = True
            self.log.note(f"Stopped after {state.update:,} of {total:,} updates.")
        self.network.load_state_dict(state.best_weights, strict=False)

    def _update(self, batch: Integers, state: LoopState, total: int, first_of_cycle: bool) -> None:
        rate = self.recipe.optimiser.learning_rate * rate_factor(state.update, total, self.recipe.optimiser)
        labels = to_device(self.data.labels[batch], self.device)
        loss = self._step(self.context.pixels[batch], labels, rate, state, first_of_cycle)
        if state.update % max(1, total // LOSS_POINTS) == 0:
            if not math.isfinite(value := loss.item()):
                raise UserError(DIVERGED)
            self.log.event("update", update=state.update, loss=value, learning_rate=rate)

    def _end_cycle(
        self, cycle: int, presented: Integers, validation: Integers, state: LoopState, on_best: Callable[[], object]
    ) -> None:
        self.log.event("progress", task="Validating", done=0, total=0)
        macro_f1, validation_loss, sensitivity, validation_routed = self._validate(validation)
        score = (macro_f1, -validation_loss if self.recipe.tie_break == "validation loss" else 0)
        classes, routed = self.data.classes, state.routed.cpu().numpy()
        exposure = np.bincount(self.data.labels[presented].ravel(), minlength=len(classes)).tolist()
        self.log.event(
            "cycle",
            cycle=cycle,
            updates=state.update,
            macro_f1=macro_f1,
            validation_loss=validation_loss,
            sensitivity=sensitivity,
            exposure=dict(zip(classes, exposure, strict=True)),
            expert_counts=routed.sum(0).tolist(),
            expert_counts_by_class=dict(zip(classes, routed.tolist(), strict=False)),
            validation_expert_counts=validation_routed,
            router_gradients=state.router_gradients.tolist(),
            best=score > state.best_score,
        )
        result = f"Cycle {cycle} of {self.recipe.schedule.cycles}: validation macro-F1 {macro_f1:.1%}."
        collapse = collapse_notice(routed.sum(0)) or collapse_notice(np.array(validation_routed))
        self.log.note(f"{result} {collapse}".strip())
        if score > state.best_score:
            state.best_score, state.best_weights = score, copy.deepcopy(self.network.own_state())
            on_best()

    @torch.no_grad()
    def answers(self, scans: Integers) -> tuple[Tensor, Tensor | None]:
        """Return the logits and any routing probabilities, on the CPU."""
        self.network.eval()
        parts = np.array_split(scans, math.ceil(len(scans) / VALIDATION_BATCH))
        outputs = [self.network(self.context.input(part)) for part in parts]
        routes = None if outputs[0].routes is None else torch.cat([each.routes for each in outputs]).cpu()
        return torch.cat([each.logits for each in outputs]).cpu(), routes

    def _validate(self, scans: Integers) -> tuple[float, float, dict[str, float], list[list[int]]]:
        """Macro-F1, loss, sensitivity by class, and scans by stage and expert."""
        logits, routes = self.answers(scans)
        truth = self.data.labels[scans]
        loss = F.cross_entropy(logits, torch.from_numpy(truth)).item()
        if not math.isfinite(loss):
            raise UserError(DIVERGED)
        counts = metrics.confusion(truth, logits.argmax(1).numpy(), len(self.data.classes))
        by_class = zip(self.data.classes, metrics.class_metrics(counts)["sensitivity"].tolist(), strict=True)
        sensitivity = {name: value for name, value in by_class if math.isfinite(value)}
        routed = [] if routes is None else chosen_experts(routes).sum(0).tolist()
        return float(metrics.overall_metrics(counts)["macro_f1"]), loss, sensitivity, routed
