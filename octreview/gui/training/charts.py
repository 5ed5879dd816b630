"""This module decides which curves the Training tab draws for a run, and for the runs laid over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from octreview.evaluation.outlines import DICE, LINE_ERRORS
from octreview.evaluation.routing import routing_entropy
from octreview.jobs.watcher import RunView
from octreview.reports.colours import LESION_COLOURS, LINE_COLOURS, class_colour_code
from octreview.training.runs.history import Event

# These differ from the classes' colours, so that a run or an expert is not read as a diagnosis.
SERIES_COLOURS = ("#9db8ff", "#ffaabb", "#e6e9ee", "#bbcc33", "#c9a7ff", "#9ee5e0", "#e6b85c", "#8a93a3", "#ff7f7f")
VALIDATION_COLOUR = SERIES_COLOURS[1]
ColouredRuns = Sequence[tuple[RunView, str]]


@dataclass(frozen=True)
class Curve:
    name: str  # a curve without one stays out of the legend
    colour: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    dashed: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x_name: str
    curves: tuple[Curve, ...]
    remark: str = ""
    y_range: tuple[float, float] | None = None
    logarithmic: bool = False

    @property
    def is_empty(self) -> bool:
        return not any(curve.x for curve in self.curves)


def series_colour(index: int) -> str:
    return SERIES_COLOURS[index % len(SERIES_COLOURS)]


def charts_of(runs: ColouredRuns, detailed: RunView | None) -> list[Chart]:
    """Draw each of `runs` in its colour, and for `detailed` also the charts that have several curves for one run."""
    parts = dict.fromkeys(part for run, _ in runs for part in run.history.epochs)
    part_charts = {part: _part_chart(part, runs) for part in parts}
    charts = []
    if "autoencoder" in part_charts:  # it trains before the loop, and the heads after it
        charts.append(part_charts.pop("autoencoder"))
    if any(_shows_loop(run) for run, _ in runs):
        charts += _loop_charts(runs)
        if detailed and detailed.is_segmenter:
            charts += _outline_charts(detailed)
        else:
            charts.append(_score_chart(runs, detailed))
        if detailed and detailed.recipe and detailed.recipe.uses_loop and not detailed.is_segmenter:
            charts.append(_sensitivity_chart(detailed))
            charts += _router_charts(detailed)
    return charts + list(part_charts.values())


def _shows_loop(run: RunView) -> bool:
    if run.recipe is None or not run.recipe.uses_loop:
        return False
    return run.state.pending or bool(run.history.updates)


def _curve(events: Mapping[int, Event], key: str, colour: str, scale: float = 1) -> Curve:
    return Curve("", colour, tuple(events), tuple(scale * event[key] for event in events.values()))


def _part_chart(part: str, runs: ColouredRuns) -> Chart:
    curves = tuple(_curve(run.history.epochs.get(part, {}), "loss", colour) for run, colour in runs)
    return Chart(f"{part[0].upper()}{part[1:]} loss", "epoch", curves, logarithmic=True)


def _loop_charts(runs: ColouredRuns) -> list[Chart]:
    rates = tuple(_curve(run.history.updates, "learning_rate", colour) for run, colour in runs)
    return [_loss_chart(runs), Chart("Learning rate", "update", rates)]


def _loss_chart(runs: ColouredRuns) -> Chart:
    """The two losses share their axes, so that it shows where they part. Several runs are told apart by colour."""
    training = [_curve(run.history.updates, "loss", colour) for run, colour in runs]
    validation = [_validation_loss(run, colour) for run, colour in runs]
    validation = [curve for curve in validation if curve.x]
    if not validation:
        return Chart("Loss", "update", tuple(training))
    if len(runs) > 1:
        return Chart("Loss", "update", (*training, *validation), "validation: dashed")
    curves = (
        replace(training[0], name="Training"),
        replace(validation[0], name="Validation", colour=VALIDATION_COLOUR),
    )
    return Chart("Loss", "update", curves)


def _validation_loss(run: RunView, colour: str) -> Curve:
    cycles = [event for event in run.history.cycles.values() if "validation_loss" in event]
    updates = tuple(event["updates"] for event in cycles)
    return Curve("", colour, updates, tuple(event["validation_loss"] for event in cycles), dashed=True)


def _score_chart(runs: ColouredRuns, detailed: RunView | None) -> Chart:
    classifiers = [(run, colour) for run, colour in runs if not run.is_segmenter]
    scores = tuple(_curve(run.history.cycles, "macro_f1", colour, scale=100) for run, colour in classifiers)
    best = detailed.history.best_cycle if detailed else None
    return Chart("Validation macro-F1, %", "cycle", scores, f"best: {best['cycle']}" if best else "")


def _outline_charts(run: RunView) -> list[Chart]:
    def curve(name: str, colour: str, key: str) -> Curve:
        values = {
            cycle: event["figures"][key] for cycle, event in run.history.cycles.items() if key in event["figures"]
        }
        return Curve(name if values else "", colour, tuple(values), tuple(values.values()))

    dice = tuple(curve(lesion.name, LESION_COLOURS[lesion], key) for lesion, key in DICE.items())
    errors = tuple(curve(line.upper(), LINE_COLOURS[line], key) for line, key in LINE_ERRORS.items())
    return [
        Chart("Validation Dice", "cycle", dice, y_range=(0, 1)),
        Chart("Validation line error, pixels", "cycle", errors),
    ]


def _sensitivity_chart(run: RunView) -> Chart:
    by_class: dict[str, list[float]] = {}
    for event in run.history.cycles.values():
        for name, sensitivity in event["sensitivity"].items():
            by_class.setdefault(name, []).append(100 * sensitivity)
    cycles = tuple(run.history.cycles)
    curves = tuple(Curve(name, class_colour_code(name), cycles, tuple(values)) for name, values in by_class.items())
    return Chart("Validation sensitivity, %", "cycle", curves, y_range=(0, 100))


def _router_charts(run: RunView) -> list[Chart]:
    cycles = tuple(run.history.cycles)
    events = list(run.history.cycles.values())
    if not events or not events[0]["expert_counts"]:
        return []
    charts = []
    counts_by_stage = np.array([event["expert_counts"] for event in events]).swapaxes(0, 1)
    for stage, counts in enumerate(counts_by_stage, 1):
        shares = _numbered_curves("Expert", cycles, 100 * counts / counts.sum(1, keepdims=True))
        entropy = f"entropy {routing_entropy(counts[-1]):.2f}"
        charts.append(Chart(f"Router {stage} shares, %", "cycle", shares, entropy, (0, 100)))
    if all(event.get("router_gradients") for event in events):
        norms = _numbered_curves("Router", cycles, np.array([event["router_gradients"] for event in events]))
        charts.append(Chart("Router gradient norm", "cycle", norms, logarithmic=True))
    return charts


def _numbered_curves(noun: str, cycles: tuple[int, ...], values: np.ndarray) -> tuple[Curve, ...]:
    """Make a curve of each column, so that the legend reads `Expert 1  2  3`."""
    curves = []
    for index, column in enumerate(values.T.tolist()):
        name = f"{noun} 1" if index == 0 else str(index + 1)
        curves.append(Curve(name, series_colour(index), cycles, tuple(column)))
    return tuple(curves)
