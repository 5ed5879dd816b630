"""These tables of a study describe the training itself: the budget, the use of the experts, and the cost."""

import numpy as np

from octreview.evaluation.routing import routing_entropy
from octreview.models.experts import EXPERTS
from octreview.reports.figures import Rows
from octreview.reports.studies.markup import Table
from octreview.reports.studies.results import Method
from octreview.training.runs.history import History


def training_tables(methods: list[Method]) -> dict[str, Table]:
    """Return those that have any row, by the names of their CSV files."""
    tables = {"exposure": _exposure(methods), "routing": _routing(methods), "cost": _cost(methods)}
    return {name: table for name, table in tables.items() if len(table.rows) > 1}


def _exposure(methods: list[Method]) -> Table:
    trained = [method for method in methods if method.histories[0].cycles and not method.cross_validated]
    classes = list(trained[0].histories[0].latest["plan"]["blocks"]) if trained else []
    rows = [["Method", "Updates", "Validations", "Presentations", *classes]]
    for method in trained:
        cycles = method.histories[0].cycles
        exposure = np.mean([_presentations(history, classes) for history in method.histories], 0)
        counts = (cycles[max(cycles)]["updates"], len(cycles), exposure.sum(), *exposure)
        rows.append([method.name, *(f"{count:.0f}" for count in counts)])
    return Table("Training budget and exposure", rows, "Scans presented in training, by class: the mean over seeds.")


def _presentations(history: History, classes: list[str]) -> list[int]:
    return [sum(cycle["exposure"][name] for cycle in history.cycles.values()) for name in classes]


def _routing(methods: list[Method]) -> Table:
    columns = ["Entropy, test", "Entropy, kept cycle", "Entropy, last cycle", "Largest share (%)", "Experts used"]
    rows = [["Method", "Stage", *columns, "Least gradient"]]
    for method in methods:
        if "experts" in method.files[0].rows[0].cells:
            rows += _routing_by_stage(method)
    note = (
        "Top-1 choices, as the mean over seeds: the kept model's on the test scans, then those made in training, "
        "with share and experts used from the last cycle. The gradient is the router's from the classification loss "
        "alone, at the start of each cycle."
    )
    return Table("Use of the experts", rows, note)


def _routing_by_stage(method: Method) -> Rows:
    histories = method.histories
    paths = np.array([[row.cells["experts"].split("-") for row in file.rows] for file in method.files], int)
    # These three count scans as (seeds, stages, experts).
    in_test = np.eye(EXPERTS)[paths - 1].sum(1)
    in_best_cycle = np.array([history.best_cycle["expert_counts"] for history in histories if history.best_cycle])
    in_last_cycle = np.array([history.cycles[max(history.cycles)]["expert_counts"] for history in histories])
    gradients = [cycle["router_gradients"] for history in histories for cycle in history.cycles.values()]
    rows = []
    for stage, least_gradient in enumerate(np.min(gradients, 0)):
        row = [method.name, str(stage + 1)]
        for counts in (in_test, in_best_cycle, in_last_cycle):
            row.append(f"{routing_entropy(counts[:, stage]).mean():.3f}")
        last_counts = in_last_cycle[:, stage]
        largest_share = (last_counts.max(1) / last_counts.sum(1)).mean()
        experts_used = (last_counts > 0).sum(1).mean()
        rows.append([*row, f"{100 * largest_share:.1f}", f"{experts_used:.2f}", f"{least_gradient:.1e}"])
    return rows


def _cost(methods: list[Method]) -> Table:
    rows = [["Method", "Device", "Parameters", "GFLOPs", "Latency (ms)", "Scans a second"]]
    for method in methods:
        costs = [history.costs[method.key] for history in method.histories if method.key in history.costs]
        if costs:
            first = costs[0]
            latency = np.median([cost["latency_ms"] for cost in costs if cost["device"] == first["device"]])
            cells = (f"{first['parameters']:,}", f"{first['gflops']:.3f}", f"{latency:.2f}", f"{1000 / latency:.1f}")
            rows.append([method.name, first["device"], *cells])
    note = (
        "One scan at a time in FP32, without decoding; other work on the device inflates it. "
        "A multiply and an add are two operations. "
        "Parameters and operations of scikit-learn heads are not counted."
    )
    return Table("Size and speed", rows, note, text_columns=2)
