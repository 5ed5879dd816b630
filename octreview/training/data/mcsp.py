"""Minority-guided cyclic sequential partitioning: which scans are presented when."""

import heapq
import math
from dataclasses import dataclass, replace

import numpy as np

from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.training.config.recipe import Schedule


def patient_blocks(scans: Integers, groups: Integers, block_size: int) -> list[Integers]:
    """Deal one class's scans into blocks: whole patients, largest first, each to the smallest block."""
    members: dict[int, list[int]] = {}
    for scan in scans.tolist():
        members.setdefault(int(groups[scan]), []).append(scan)
    count = min(max(1, round(len(scans) / block_size)), len(members))
    blocks: list[list[int]] = [[] for _ in range(count)]
    smallest = [(0, index) for index in range(count)]
    for patient in sorted(members.values(), key=len, reverse=True):
        index = smallest[0][1]
        blocks[index] += patient
        heapq.heapreplace(smallest, (len(blocks[index]), index))
    return [np.array(block) for block in blocks]


@dataclass(frozen=True)
class Plan:
    """Cycles of stages, where a stage takes one block from each class. Cycles and stages count from 0."""

    blocks: list[list[Integers]]  # by class
    cycles: int
    batch_size: int
    epochs: int = 1  # passes over each stage

    def stages(self, cycle: int) -> list[Integers]:
        return [
            np.concatenate([blocks[(cycle + stage) % len(blocks)] for blocks in self.blocks])
            for stage in range(max(map(len, self.blocks)))
        ]

    def updates(self, cycle: int) -> int:
        return self.epochs * sum(len(stage) // self.batch_size for stage in self.stages(cycle))

    @property
    def total_updates(self) -> int:
        return sum(map(self.updates, range(self.cycles)))

    def batches(self, cycle: int, random: np.random.Generator, in_order: bool = True) -> Integers:
        """(updates, batch): each stage shuffled, less its last partial batch."""
        stages = self.stages(cycle)
        if not in_order:
            random.shuffle(stages)
        passes = (stage for stage in stages for _ in range(self.epochs))
        return np.concatenate([whole_batches(random.permutation(scans), self.batch_size) for scans in passes])


def whole_batches(scans: Integers, size: int) -> Integers:
    return scans[: len(scans) // size * size].reshape(-1, size)


def make_plan(scans: Integers, labels: Integers, groups: Integers, schedule: Schedule) -> Plan:
    """`scans` are the training subset's indices into `labels` and `groups`."""
    by_class = [scans[labels[scans] == label] for label in np.unique(labels[scans])]
    if isinstance(schedule.block_size, int):
        block_size = schedule.block_size
    elif schedule.block_size == "whole class":  # plain epochs over all the data
        block_size = len(scans)
    else:
        # The floor keeps one tiny class from grinding the others into stages smaller than a batch.
        block_size = max(min(map(len, by_class)), schedule.batch_size // len(by_class), 1)
    plan = Plan([patient_blocks(part, groups, block_size) for part in by_class], schedule.cycles, schedule.batch_size)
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
