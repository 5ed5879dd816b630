"""Which curves the Training tab draws for a run, and for the runs laid over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from octreview.evaluation.routing import routing_entropy
from octreview.jobs.watcher import RunView
from octreview.reports.colours import class_colour_code
from octreview.training.runs.history import Event

# Apart from the classes' colours, so that a run or an expert is not read as a diagnosis.
SERIES_COLOURS = ("#9db8ff", "#ffaabb", "#e6e9ee", "#bbcc33", "#c9a7ff", "#9ee5e0", "#e6b85c", "#8a93a3", "#ff7f7f")


@dataclass(frozen=True)
class Curve:
    name: str  # empty stays out of the legend
    colour: str
    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class Chart:
    title: str
    x_name: str
    curves: tuple[Curve, ...]
    remark: str = ""
    y_range: tuple[float, float] | None = None
    logarithmic: bool = False


def series_colour(index: int) -> str:
    return SERIES_COLOURS[index % len(SERIES_COLOURS)]


def charts_of(runs: Sequence[tuple[RunView, str]], detailed: RunView | None) -> list[Chart]:
    """Each of `runs` in its colour, and for `detailed` the charts that have several curves a run."""

    def overlay(tables: Sequence[Mapping[int, Event]], key: str, scale: float = 1) -> tuple[Curve, ...]:
        return tuple(
            Curve("", colour, tuple(table), tuple(scale * event[key] for event in table.values()))
            for table, (_, colour) in zip(tables, runs, strict=True)
        )

    histories = [run.history for run, _ in runs]
    parts = {
        part: Chart(
            f"{part[0].upper()}{part[1:]} loss",
            "epoch",
            overlay([each.epochs.get(part, {}) for each in histories], "loss"),
            logarithmic=True,
        )
        for history in histories
        for part in history.epochs
    }
    charts = [parts.pop("autoencoder")] if "autoencoder" in parts else []
    if any(run.recipe and run.recipe.uses_loop and (run.state.pending or run.history.updates) for run, _ in runs):
        best = detailed.history.best_cycle if detailed else None
        updates = [each.updates for each in histories]
        charts += [
            Chart("Loss", "update", overlay(updates, "loss")),
            Chart("Learning rate", "update", overlay(updates, "learning_rate")),
            Chart(
                "Validation macro-F1, %",
                "cycle",
                overlay([each.cycles for each in histories], "macro_f1", 100),
                f"best: {best['cycle']}" if best else "",
            ),
        ]
        charts += _details(detailed) if detailed and detailed.recipe and detailed.recipe.uses_loop else []
    return charts + list(parts.values())


def _details(run: RunView) -> list[Chart]:
    cycles, events = tuple(run.history.cycles), list(run.history.cycles.values())
    by_class = tuple(
        Curve(name, class_colour_code(name), cycles, tuple(100 * each["sensitivity"][name] for each in events))
        for name in (events[0]["sensitivity"] if events else ())
    )
    charts = [Chart("Validation sensitivity, %", "cycle", by_class, y_range=(0, 100))]
    if not events or not events[0]["expert_counts"]:
        return charts

    def numbered(noun: str, values: np.ndarray) -> tuple[Curve, ...]:
        return tuple(
            Curve(f"{noun * (not at)} {at + 1}".strip(), series_colour(at), cycles, tuple(own))
            for at, own in enumerate(values.T.tolist())
        )

    for stage, counts in enumerate(np.array([each["expert_counts"] for each in events]).swapaxes(0, 1), 1):
        shares = numbered("Expert", 100 * counts / counts.sum(1, keepdims=True))
        entropy = f"entropy {routing_entropy(counts[-1]):.2f}"
        charts.append(Chart(f"Router {stage} shares, %", "cycle", shares, entropy, (0, 100)))
    if all(each.get("router_gradients") for each in events):
        norms = numbered("Router", np.array([each["router_gradients"] for each in events]))
        charts.append(Chart("Router gradient norm", "cycle", norms, logarithmic=True))
    return charts
