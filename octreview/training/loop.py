"""The one training loop: a single optimiser and learning-rate curve over all cycles, selected on validation."""

import copy
import math
from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from octreview.errors import UserError
from octreview.evaluation import metrics
from octreview.evaluation.metrics import Integers
from octreview.evaluation.routing import collapse_notice
from octreview.inference.devices import has_fast_bfloat16
from octreview.models.network import Network, Output
from octreview.training.augment import augment
from octreview.training.context import Context
from octreview.training.losses import training_loss
from octreview.training.mcsp import make_plan
from octreview.training.protocol import Partition
from octreview.training.recipe import Optimiser

LOSS_POINTS = 400  # reading the loss makes the host wait for the GPU, so it is logged about this often a run
VALIDATION_BATCH = 32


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
        """Train, calling `on_best` while the network holds the best weights so far. It ends holding them."""
        plan = make_plan(partition.train, self.data.labels, partition.groups, self.recipe.schedule)
        blocks = {name: list(map(len, own)) for name, own in zip(self.data.classes, plan.blocks, strict=True)}
        self.log.event("plan", blocks=blocks, batch_size=plan.batch_size, updates=plan.total_updates)
        total = plan.total_updates
        rates = torch.optim.lr_scheduler.LambdaLR(
            self.optimiser, lambda at: rate_factor(at, total, self.recipe.optimiser)
        )
        random = np.random.default_rng(self.recipe.seed)
        best_score, best_weights, update = (-math.inf, -math.inf), {}, 0
        for cycle in range(plan.cycles):
            self.network.train()
            routed = []
            for batch in plan.batches(cycle, random):
                loss, routes = self._step(batch)
                routed += [] if routes is None else [routes]
                update += 1
                if update % max(1, total // LOSS_POINTS) == 0:
                    self._log_update(update, loss.item(), float(rates.get_last_lr()[0]))
                rates.step()
                self.log.progress("Training", update, total)
            macro_f1, validation_loss, sensitivity = self._validate(partition.validation)
            score = (macro_f1, -validation_loss if self.recipe.tie_break == "validation loss" else 0)
            expert_counts = torch.stack(routed).sum(0).tolist() if routed else []
            self.log.event(
                "cycle",
                cycle=cycle + 1,
                updates=update,
                macro_f1=macro_f1,
                validation_loss=validation_loss,
                sensitivity=sensitivity,
                expert_counts=expert_counts,
                best=score > best_score,
            )
            collapse = collapse_notice(np.array(expert_counts))
            self.log.note(f"Cycle {cycle + 1} of {plan.cycles}: validation macro-F1 {macro_f1:.1%}. {collapse}".strip())
            if score > best_score:
                best_score, best_weights = score, copy.deepcopy(self.network.state_dict())
                on_best()
        self.network.load_state_dict(best_weights)

    def _step(self, batch: Integers) -> tuple[Tensor, Tensor | None]:
        """The loss, and how many scans went to each expert of each stage."""
        grey = augment(self.context.input(batch), self.recipe.augmentation)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            output: Output = self.network(grey)
        labels = torch.from_numpy(self.data.labels[batch]).to(self.device, non_blocking=True)
        loss = training_loss(output, labels, self.recipe.loss)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        routes = output.routes
        return loss.detach(), None if routes is None else F.one_hot(routes.argmax(2), routes.shape[2]).sum(0)

    def _log_update(self, update: int, loss: float, learning_rate: float) -> None:
        if not math.isfinite(loss):
            raise UserError(f"Training diverged at update {update}. Lower optimiser.learning_rate.")
        self.log.event("update", update=update, loss=loss, learning_rate=learning_rate)

    @torch.no_grad()
    def logits(self, scans: Integers) -> Tensor:
        self.network.eval()
        parts = np.array_split(scans, math.ceil(len(scans) / VALIDATION_BATCH))
        return torch.cat([self.network(self.context.input(part)).logits for part in parts]).cpu()

    def _validate(self, scans: Integers) -> tuple[float, float, dict[str, float]]:
        logits = self.logits(scans)
        truth = self.data.labels[scans]
        loss = F.cross_entropy(logits, torch.from_numpy(truth)).item()
        if not math.isfinite(loss):
            raise UserError("Training diverged. Lower optimiser.learning_rate.")
        counts = metrics.confusion(truth, logits.argmax(1).numpy(), len(self.data.classes))
        by_class = zip(self.data.classes, metrics.class_metrics(counts)["sensitivity"].tolist(), strict=True)
        sensitivity = {name: value for name, value in by_class if math.isfinite(value)}
        return float(metrics.overall_metrics(counts)["macro_f1"]), loss, sensitivity
