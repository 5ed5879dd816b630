"""Minority-guided cyclic sequential partitioning (MCSP) decides which scans are presented when."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.training.config.recipe import Schedule


def patient_blocks(scans: Integers, groups: Integers, block_size: int) -> list[Integers]:
    """Divide one class's scans into blocks. The split's groups stay whole, and the largest goes first, each to the
    block that is smallest by then."""
    scans_by_group: dict[int, list[int]] = {}
    for scan in scans.tolist():
        scans_by_group.setdefault(int(groups[scan]), []).append(scan)
    block_count = min(max(1, round(len(scans) / block_size)), len(scans_by_group))
    blocks: list[list[int]] = [[] for _ in range(block_count)]
    blocks_by_size = [(0, index) for index in range(block_count)]
    for members in sorted(scans_by_group.values(), key=len, reverse=True):
        _, smallest = blocks_by_size[0]
        blocks[smallest] += members
        heapq.heapreplace(blocks_by_size, (len(blocks[smallest]), smallest))
    return [np.array(block) for block in blocks]


@dataclass(frozen=True)
class Plan:
    """A plan is cycles of stages, where a stage takes one block from each class. Cycles and stages count from 0."""

    blocks: list[list[Integers]]  # for each class that has scans
    cycles: int
    batch_size: int
    epochs: int = 1  # passes over each stage

    def block_sizes(self, labelled_classes: Sequence[str]) -> dict[str, list[int]]:
        sizes = [[len(block) for block in class_blocks] for class_blocks in self.blocks]
        return dict(zip(labelled_classes, sizes, strict=True))

    def stages(self, cycle: int) -> list[Integers]:
        stage_count = max(map(len, self.blocks))
        return [
            np.concatenate([class_blocks[(cycle + stage) % len(class_blocks)] for class_blocks in self.blocks])
            for stage in range(stage_count)
        ]

    def updates(self, cycle: int) -> int:
        return self.epochs * sum(len(stage) // self.batch_size for stage in self.stages(cycle))

    @property
    def total_updates(self) -> int:
        return sum(map(self.updates, range(self.cycles)))

    def batches(self, cycle: int, random: np.random.Generator, in_order: bool = True) -> Integers:
        """Return (updates, batch). Each stage is shuffled, and its last partial batch is dropped."""
        stages = self.stages(cycle)
        if not in_order:
            random.shuffle(stages)
        passes = (stage for stage in stages for _ in range(self.epochs))
        return np.concatenate([whole_batches(random.permutation(scans), self.batch_size) for scans in passes])


def whole_batches(scans: Integers, size: int) -> Integers:
    return scans[: len(scans) // size * size].reshape(-1, size)


def make_plan(scans: Integers, labels: Integers, groups: Integers, schedule: Schedule) -> Plan:
    """Plan the training on `scans`, which are indices into `labels` and `groups`."""
    scans_by_class = [scans[labels[scans] == label] for label in np.unique(labels[scans])]
    block_size = _block_size([len(members) for members in scans_by_class], schedule)
    blocks = [patient_blocks(members, groups, block_size) for members in scans_by_class]
    plan = Plan(blocks, schedule.cycles, schedule.batch_size)
    smallest_stage = min(len(stage) for cycle in range(plan.cycles) for stage in plan.stages(cycle))
    if schedule.min_updates:
        plan = replace(plan, batch_size=min(plan.batch_size, smallest_stage))
        return replace(plan, epochs=math.ceil(schedule.min_updates / plan.total_updates))
    if smallest_stage < plan.batch_size:
        raise UserError(
            f"A stage of {smallest_stage} scans cannot fill a batch of {plan.batch_size}. "
            "Use the recipe `default`, which sizes itself to the data."
        )
    return plan


def _block_size(class_sizes: list[int], schedule: Schedule) -> int:
    if isinstance(schedule.block_size, int):
        return schedule.block_size
    if schedule.block_size == "whole class":  # plain epochs over all the data
        return sum(class_sizes)
    # The floor keeps one tiny class from cutting the others into stages smaller than a batch.
    return max(min(class_sizes), schedule.batch_size // len(class_sizes), 1)
