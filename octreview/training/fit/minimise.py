"""Adam with the rate cut on a plateau: how the cascade's small parts learn, none of which is selected on validation."""

import math
from collections.abc import Callable, Iterable
from typing import TypeVar

import torch
from torch import Tensor, nn

from octreview.errors import UserError
from octreview.training.runs.events import RunLog

Batch = TypeVar("Batch")
PATIENCE = 3


def minimise(
    name: str,
    module: nn.Module,
    batches: Callable[[], Iterable[Batch]],
    loss_of: Callable[[Batch], Tensor],
    epochs: int,
    learning_rate: float,
    log: RunLog,
    goes_on: Callable[[], bool] = lambda: True,
) -> None:
    """`goes_on` is asked after each epoch."""
    optimiser = torch.optim.Adam(module.parameters(), learning_rate, fused=True)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=PATIENCE)
    module.train()
    for epoch in range(1, epochs + 1):
        losses = []
        for batch in batches():
            loss = loss_of(batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.detach())
        mean = torch.stack(losses).mean().item()
        if not math.isfinite(mean):
            raise UserError(f"Training the {name} diverged. Lower its learning rate.")
        log.event("epoch", part=name, epoch=epoch, loss=mean, learning_rate=optimiser.param_groups[0]["lr"])
        log.progress(f"Training the {name}", epoch, epochs)
        plateau.step(mean)
        if not goes_on():
            break
    log.note(f"Trained the {name}: loss {mean:.3g} after epoch {epoch}.")
    optimiser.zero_grad()
    module.eval()
