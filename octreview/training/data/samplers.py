"""A sampler picks the scans of every update. Each makes as many updates in a cycle as MCSP, so their budgets match."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from octreview.evaluation.metrics import Integers
from octreview.training.config.recipe import Schedule
from octreview.training.data.mcsp import Plan, whole_batches


def cycles_of(plan: Plan, labels: Integers, schedule: Schedule, seed: int) -> Iterator[Integers]:
    """Yield (updates, batch) for each cycle. Nothing but the arguments matters, so a resumed run draws the same."""
    mcsp_random = np.random.default_rng(seed)
    random = np.random.default_rng([seed, 1])
    scans_by_class = [np.concatenate(class_blocks) for class_blocks in plan.blocks]
    class_count = len(scans_by_class)
    plain_batches = _endless_epochs(np.concatenate(scans_by_class), plan.batch_size, random)
    for cycle in range(plan.cycles):
        mcsp = plan.batches(cycle, mcsp_random, in_order=schedule.sampler != "shuffled stages")
        if schedule.sampler == "full data":
            yield np.stack(list(islice(plain_batches, len(mcsp))))
        elif schedule.sampler == "balanced":
            counts = random.multinomial(mcsp.size, np.full(class_count, 1 / class_count))
            yield _draw_mixture(scans_by_class, counts, random).reshape(mcsp.shape)
        elif schedule.sampler == "random mixing":
            counts = np.array([np.sum(labels[mcsp] == labels[scans[0]]) for scans in scans_by_class])
            yield _draw_mixture(scans_by_class, counts, random).reshape(mcsp.shape)
        else:
            yield mcsp


def _endless_epochs(scans: Integers, batch_size: int, random: np.random.Generator) -> Iterator[Integers]:
    while True:
        yield from whole_batches(random.permutation(scans), batch_size)


def _draw_mixture(scans_by_class: list[Integers], counts: Integers, random: np.random.Generator) -> Integers:
    """Draw so many scans of each class with replacement, and shuffle them."""
    drawn = [random.choice(scans, count) for scans, count in zip(scans_by_class, counts, strict=True)]
    return random.permutation(np.concatenate(drawn))
