"""The cascade's small parts learn by Adam, with the rate cut on a plateau. None is selected on validation."""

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
    should_stop: Callable[[], bool] | None = None,
) -> None:
    """Train `module` in the mode that it is in, and leave it in evaluation mode. `should_stop` is asked each epoch."""
    optimiser = torch.optim.Adam(module.parameters(), learning_rate, fused=True)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=PATIENCE)
    for epoch in range(1, epochs + 1):
        losses = []
        for batch in batches():
            loss = loss_of(batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.detach())
        mean_loss = torch.stack(losses).mean().item()
        if not math.isfinite(mean_loss):
            raise UserError(f"Training the {name} diverged. Lower its learning rate.")
        log.event("epoch", part=name, epoch=epoch, loss=mean_loss, learning_rate=optimiser.param_groups[0]["lr"])
        log.progress(f"Training the {name}", epoch, epochs)
        plateau.step(mean_loss)
        if should_stop and should_stop():
            break
    log.note(f"Trained the {name}: loss {mean_loss:.3g} after epoch {epoch}.")
    optimiser.zero_grad()
    module.eval()
