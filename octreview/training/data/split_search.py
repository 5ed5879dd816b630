"""This search assigns whole groups of scans to subsets so that each subset gets its share of every class."""

import numpy as np

from octreview.evaluation.metrics import Floats, Integers

RESTARTS = 32
PASSES = 4
EMPTY_CLASS_COST = 1e3


def assign_groups(class_counts: Integers, shares: Floats, seed: int) -> Integers:
    """Return each group's subset. `class_counts` is (groups, classes). The number of groups is shared out too."""
    sizes = np.column_stack([class_counts, np.ones(len(class_counts))])
    search = _Search(sizes, shares, np.random.default_rng(seed))
    search.place_greedily()
    for _ in range(PASSES):
        if not search.reassign():
            break
    return search.best()


class _Search:
    """All restarts run at once, along the first axis of each array."""

    def __init__(self, sizes: Floats, shares: Floats, random: np.random.Generator) -> None:
        self.sizes = sizes
        totals = sizes.sum(0)
        self.targets = shares[:, None] * totals
        # Dividing by the target weights rare classes and small subsets up, and fills subsets at an even pace.
        self.weights = 1 / self.targets
        rarity = (sizes[:, :-1] / totals[:-1]).sum(1)
        self.order = np.argsort(-rarity * random.uniform(0.5, 1.5, (RESTARTS, len(sizes))), axis=1, kind="stable")
        self.counts = np.zeros((RESTARTS, *self.targets.shape))
        self.subsets = np.zeros((RESTARTS, len(sizes)), dtype=np.int64)
        self.restarts = np.arange(RESTARTS)

    def place_greedily(self) -> None:
        for group in self.order.T:
            self._place(group, avoid_empty=False)

    def reassign(self) -> bool:
        """Lift each group out and put it where it now fits best. Return whether any moved."""
        before = self.subsets.copy()
        for group in self.order.T:
            self.counts[self.restarts, self.subsets[self.restarts, group]] -= self.sizes[group]
            self._place(group, avoid_empty=True)
        return bool((before != self.subsets).any())

    def best(self) -> Integers:
        return self.subsets[self._cost(self.counts, avoid_empty=True).sum(1).argmin()]

    def _place(self, group: Integers, avoid_empty: bool) -> None:
        size = self.sizes[group]
        added_cost = self._cost(self.counts + size[:, None], avoid_empty) - self._cost(self.counts, avoid_empty)
        subset = added_cost.argmin(1)
        self.subsets[self.restarts, group] = subset
        self.counts[self.restarts, subset] += size

    def _cost(self, counts: Floats, avoid_empty: bool) -> Floats:
        cost = np.square(counts - self.targets) * self.weights
        if avoid_empty:
            cost[counts == 0] += EMPTY_CLASS_COST
        return cost.sum(-1)
