"""The one training loop: a single optimiser and learning-rate curve over all cycles, selected on validation."""

import copy
import math
import time
from collections.abc import Callable
from functools import partial
from itertools import chain, islice

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils import get_total_norm

from octreview.errors import UserError
from octreview.evaluation import metrics
from octreview.evaluation.metrics import Integers
from octreview.evaluation.routing import collapse_notice
from octreview.inference.devices import has_fast_bfloat16
from octreview.models.moe import LightMoE
from octreview.models.network import Network, Output
from octreview.training.augment import augment
from octreview.training.checkpoint import LoopState, restore, store
from octreview.training.context import Context
from octreview.training.events import Cancelled
from octreview.training.losses import class_weights, classification_loss, routing_loss
from octreview.training.mcsp import make_plan
from octreview.training.protocol import Partition
from octreview.training.recipe import Optimiser
from octreview.training.samplers import cycles_of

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
        self.bfloat16 = recipe.precision == "bf16" or (recipe.precision == "auto" and has_fast_bfloat16(device))
        self.optimiser = torch.optim.AdamW(
            network.parameters(), recipe.optimiser.learning_rate, weight_decay=recipe.optimiser.weight_decay, fused=True
        )

    def fit(self, partition: Partition, on_best: Callable[[], object] = lambda: None) -> None:
        """Train from the last checkpoint, calling `on_best` while the network holds the best weights so far.
        It ends holding them."""
        plan = make_plan(partition.train, self.data.labels, partition.groups, self.recipe.schedule)
        blocks = {name: list(map(len, own)) for name, own in zip(self.data.classes, plan.blocks, strict=True)}
        total, counts = plan.total_updates, torch.from_numpy(self.data.labels[partition.train]).bincount()
        self._weights = class_weights(counts, self.recipe.loss).to(self.device)
        state = restore(self.context.checkpoint, self.network, self.optimiser, self.log.note)
        self.log.event("plan", blocks=blocks, batch_size=plan.batch_size, updates=total, done=state.update)
        self.log.progress("Training", state.update, total, plan.batch_size)
        save = partial(store, self.context.checkpoint, self.network, self.optimiser, state)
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
        self.optimiser.param_groups[0]["lr"] = rate
        grey = augment(self.context.input(batch), self.recipe.augmentation)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            output: Output = self.network(grey)
        labels = torch.from_numpy(self.data.labels[batch]).to(self.device, non_blocking=True)
        loss = classification_loss(output.logits, labels, self._weights, self.recipe.loss)
        if (routes := output.routes) is not None:
            if first_of_cycle:
                state.router_gradients = self._router_gradients(loss)
                state.routed = routes.new_zeros(len(self.data.classes), *routes.shape[1:], dtype=torch.long)
            state.routed.index_add_(0, labels, _chosen(routes))
            loss = loss + routing_loss(routes, self.recipe.loss)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        state.update += 1
        if state.update % max(1, total // LOSS_POINTS) == 0:
            if not math.isfinite(value := loss.item()):
                raise UserError(DIVERGED)
            self.log.event("update", update=state.update, loss=value, learning_rate=rate)

    def _router_gradients(self, loss: Tensor) -> Tensor:
        """The norm of the gradient of `loss` at each router."""
        routers = [list(each.router.parameters()) for each in self.network.modules() if isinstance(each, LightMoE)]
        gradients = iter(torch.autograd.grad(loss, list(chain(*routers)), retain_graph=True))
        return torch.stack([get_total_norm(list(islice(gradients, len(own)))) for own in routers])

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
    def answers(self, scans: Integers) -> Output:
        self.network.eval()
        parts = np.array_split(scans, math.ceil(len(scans) / VALIDATION_BATCH))
        outputs = [self.network(self.context.input(part)) for part in parts]
        routes = None if outputs[0].routes is None else torch.cat([each.routes for each in outputs]).cpu()
        return Output(torch.cat([each.logits for each in outputs]).cpu(), routes)

    def _validate(self, scans: Integers) -> tuple[float, float, dict[str, float], list[list[int]]]:
        """Macro-F1, loss, sensitivity by class, and scans by stage and expert."""
        logits, routes, _ = self.answers(scans)
        truth = self.data.labels[scans]
        loss = F.cross_entropy(logits, torch.from_numpy(truth)).item()
        if not math.isfinite(loss):
            raise UserError(DIVERGED)
        counts = metrics.confusion(truth, logits.argmax(1).numpy(), len(self.data.classes))
        by_class = zip(self.data.classes, metrics.class_metrics(counts)["sensitivity"].tolist(), strict=True)
        sensitivity = {name: value for name, value in by_class if math.isfinite(value)}
        routed = [] if routes is None else _chosen(routes).sum(0).tolist()
        return float(metrics.overall_metrics(counts)["macro_f1"]), loss, sensitivity, routed


def _chosen(routes: Tensor) -> Tensor:
    return F.one_hot(routes.argmax(2), routes.shape[2])
