"""The scans of every update. Each sampler makes as many updates in each cycle as MCSP, so their budgets match."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from octreview.evaluation.metrics import Integers
from octreview.training.config.recipe import Schedule
from octreview.training.data.mcsp import Plan, whole_batches


def cycles_of(plan: Plan, labels: Integers, schedule: Schedule, seed: int) -> Iterator[Integers]:
    """An array of (updates, batch) for each cycle. It depends on nothing else, so a resumed run draws the same."""
    for_mcsp, random = np.random.default_rng(seed), np.random.default_rng([seed, 1])
    by_class = [np.concatenate(blocks) for blocks in plan.blocks]
    epochs = _endless_epochs(np.concatenate(by_class), plan.batch_size, random)
    for cycle in range(plan.cycles):
        mcsp = plan.batches(cycle, for_mcsp, in_order=schedule.sampler != "shuffled stages")
        if schedule.sampler == "full data":
            yield np.stack(list(islice(epochs, len(mcsp))))
        elif schedule.sampler == "balanced":
            counts = random.multinomial(mcsp.size, np.full(len(by_class), 1 / len(by_class)))
            yield _mixed(by_class, counts, random).reshape(mcsp.shape)
        elif schedule.sampler == "random mixing":
            counts = np.bincount(labels[mcsp].ravel(), minlength=len(by_class))
            yield _mixed(by_class, counts, random).reshape(mcsp.shape)
        else:
            yield mcsp


def _endless_epochs(scans: Integers, batch_size: int, random: np.random.Generator) -> Iterator[Integers]:
    while True:
        yield from whole_batches(random.permutation(scans), batch_size)


def _mixed(by_class: list[Integers], counts: Integers, random: np.random.Generator) -> Integers:
    """So many of each class, drawn with replacement, in random order."""
    drawn = [random.choice(scans, count) for scans, count in zip(by_class, counts, strict=True)]
    return random.permutation(np.concatenate(drawn))
