"""A study's tables, as CSV, Markdown and LaTeX."""

from dataclasses import replace

import numpy as np

from octreview.evaluation.bootstrap import REPLICATES
from octreview.evaluation.named_figures import BY_CLASS
from octreview.evaluation.routing import routing_entropy
from octreview.evaluation.summary import defined
from octreview.models.experts import EXPERTS
from octreview.reports.figures import PATIENTS_MAY_OVERLAP, counted, figure_name, joined, p_value
from octreview.reports.markup import Table, latex, markdown
from octreview.reports.study_results import RAREST, TEST, Method, Test, compare_methods, read_methods
from octreview.support.storage import write_text
from octreview.support.tables import write_table
from octreview.training.runs.study import Study, StudyFolder

UNSCALED = ("nll", "brier")  # every other figure is shown in percent


def write_study(folder: StudyFolder) -> list[Table]:
    study, tasks = folder.study, read_methods(folder)
    tests = compare_methods(tasks, folder)
    methods = list({method.name: method for own in tasks.values() for method in own}.values())
    overlap = any(history.latest["start"]["patients_may_overlap"] for each in methods for history in each.histories)

    results = [_results(task, own, study) for task, own in tasks.items()]
    results += [_differences(task, own, len(tests), study) for task in tasks if (own := _of(task, tests))]
    if TEST in tasks:
        results += [_by_class(tasks[TEST][0]), _figures("Calibration", tasks[TEST], ("ece", "brier", "nll"))]
    if overlap:
        results = [replace(table, note=f"{PATIENTS_MAY_OVERLAP} {table.note}") for table in results]
    about = {"exposure": _exposure(methods), "routing": _routing(methods), "cost": _cost(methods)}
    about = {name: table for name, table in about.items() if len(table.rows) > 1}
    tables = [*results, *about.values()]

    _write_csv(folder, tasks, tests, overlap)
    for name, table in about.items():
        write_table(
            folder.path / f"{name}.csv",
            table.rows[0],
            ([*row[: table.names], *(cell.replace(",", "") for cell in row[table.names :])] for row in table.rows[1:]),
        )
    write_text(folder.path / "results.tex", latex(tables))
    write_text(folder.report, markdown(study.title, tables))
    folder.problem.unlink(missing_ok=True)
    return tables


def _of(task: str, tests: list[Test]) -> list[Test]:
    return [test for test in tests if test.task == task]


def _write_csv(folder: StudyFolder, tasks: dict[str, list[Method]], tests: list[Test], overlap: bool) -> None:
    figures = (
        [task, method.name, name, *map(defined, method.mean_and_sd(name)), values.size, overlap]
        for task, methods in tasks.items()
        for method in methods
        for name, values in method.figures.items()
    )
    write_table(
        folder.path / "results.csv", ["task", "method", "figure", "mean", "sd", "n", "patients_may_overlap"], figures
    )
    differences = (
        [
            *(test.task, test.reference, test.method, test.figure, defined(test.difference.value)),
            *(test.difference.interval or (None, None)),
            *(defined(test.difference.p), defined(test.holm_p), test.t_test_p, overlap),
        ]
        for test in tests
    )
    columns = ["task", "reference", "method", "figure", "difference", "low", "high", "p", "holm_p", "t_test_p"]
    write_table(folder.path / "differences.csv", [*columns, "patients_may_overlap"], differences)


def _cell(method: Method, figure: str) -> str:
    scale, places = (1, 4) if figure in UNSCALED else (100, 2)
    shown = [f"{scale * value:.{places}f}" for value in method.mean_and_sd(figure) if np.isfinite(value)]
    return " ± ".join(shown) or "undefined"


def _heading(figure: str) -> str:
    return figure_name(figure) + " (%)" * (figure not in UNSCALED)


def _spread(method: Method) -> str:
    seeds, folds = method.figures["accuracy"].shape
    if folds > 1:
        return f"Mean ± SD over {counted(folds, 'fold')}" + f" of each of {seeds} seeds" * (seeds > 1) + "."
    return f"Mean ± SD over {seeds} seeds." if seeds > 1 else "One seed, so there is no SD."


def _figures(title: str, methods: list[Method], figures: tuple[str, ...]) -> Table:
    known = methods[0].known(figures)
    rows = [[method.name, *(_cell(method, figure) for figure in known)] for method in methods]
    return Table(title, [["Method", *map(_heading, known)], *rows], _spread(methods[0]))


def _results(task: str, methods: list[Method], study: Study) -> Table:
    table = _figures("Results on the test subset" if task == TEST else f"Results, {task}", methods, study.figures)
    patients = methods[0].files[0].scored.patients
    whose = "" if "" in patients else f" of {counted(len(set(patients)), 'patient')}"
    settings = [*study.set, *study.changed]
    remarks = (
        f"{counted(len(patients), 'scan')}{whose}.",
        any(name.startswith(RAREST) for name in study.figures) and "The class shown has the fewest of them.",
        settings and f"Every method was run with {', '.join(settings)}.",
    )
    return replace(table, note=joined(table.note, *remarks))


def _by_class(method: Method) -> Table:
    rows = [[label, *(_cell(method, f"{label} {figure}") for figure in BY_CLASS)] for label in method.classes]
    remark = any("undefined" in row for row in rows) and "Precision is undefined if a run never calls the class."
    return Table(
        f"{method.name} by class", [["Class", *map(_heading, BY_CLASS)], *rows], joined(_spread(method), remark)
    )


def _differences(task: str, tests: list[Test], family: int, study: Study) -> Table:
    folds = task != TEST
    rows = [["Against", "Figure", "Difference", "95% interval", "p", "Holm p", *["Paired t-test p"] * folds]]
    for test in tests:
        value, bounds = defined(test.difference.value), test.difference.interval
        rows.append(
            [
                *(test.method, figure_name(test.figure), "undefined" if value is None else f"{100 * value:+.2f}"),
                " to ".join(f"{100 * bound:+.2f}" for bound in bounds) if bounds else "undefined",
                *map(p_value, (defined(test.difference.p), defined(test.holm_p), *[test.t_test_p] * folds)),
            ]
        )
    note = (
        f"Percentage points; above 0 favours {tests[0].reference}. {REPLICATES:,} paired replicates of patients and "
        f"seeds, with patients drawn {study.patients_drawn}. Holm's correction is over {counted(family, 'test')}."
    )
    title = f"{tests[0].reference} minus each other method" + f", {task}" * folds
    return Table(title, rows, note, names=2)


def _exposure(methods: list[Method]) -> Table:
    trained = [method for method in methods if method.histories[0].cycles and not method.cross_validated]
    rows = [["Method", "Updates", "Validations", "Presentations", *(trained[0].classes if trained else ())]]
    for method in trained:
        cycles = method.histories[0].cycles
        totals = [[list(cycle["exposure"].values()) for cycle in each.cycles.values()] for each in method.histories]
        exposure = np.mean([np.sum(own, 0) for own in totals], 0)
        counts = (cycles[max(cycles)]["updates"], len(cycles), exposure.sum(), *exposure)
        rows.append([method.name, *(f"{count:.0f}" for count in counts)])
    return Table("Training budget and exposure", rows, "Scans presented in training, by class: the mean over seeds.")


def _routing(methods: list[Method]) -> Table:
    columns = ["Entropy, test", "Entropy, kept cycle", "Entropy, last cycle", "Largest share (%)", "Experts used"]
    rows = [["Method", "Stage", *columns, "Least gradient"]]
    for method in methods:
        if "experts" not in method.files[0].rows[0].cells:
            continue
        paths = np.array([[row.cells["experts"].split("-") for row in file.rows] for file in method.files], int)
        tested = np.eye(EXPERTS)[paths - 1].sum(1)
        kept = np.array([cycle["expert_counts"] for each in method.histories if (cycle := each.best_cycle)])
        last = np.array([each.cycles[max(each.cycles)]["expert_counts"] for each in method.histories])
        gradients = [cycle["router_gradients"] for each in method.histories for cycle in each.cycles.values()]
        for stage in range(last.shape[1]):
            entropies = (f"{routing_entropy(counts[:, stage]).mean():.3f}" for counts in (tested, kept, last))
            own = last[:, stage]
            shares = (f"{100 * (own.max(1) / own.sum(1)).mean():.1f}", f"{(own > 0).sum(1).mean():.2f}")
            rows.append([method.name, str(stage + 1), *entropies, *shares, f"{np.min(gradients, 0)[stage]:.1e}"])
    note = (
        "Top-1 choices, as the mean over seeds: the kept model's on the test scans, then those made in training, "
        "with share and experts used from the last cycle. The gradient is the router's from the classification loss "
        "alone, at the start of each cycle."
    )
    return Table("Use of the experts", rows, note)


def _cost(methods: list[Method]) -> Table:
    rows = [["Method", "Device", "Parameters", "GFLOPs", "Latency (ms)", "Scans a second"]]
    for method in methods:
        if costs := [each.costs[method.key] for each in method.histories if method.key in each.costs]:
            first = costs[0]
            latency = np.median([cost["latency_ms"] for cost in costs if cost["device"] == first["device"]])
            cells = (f"{first['parameters']:,}", f"{first['gflops']:.3f}", f"{latency:.2f}", f"{1000 / latency:.1f}")
            rows.append([method.name, first["device"], *cells])
    note = (
        "One scan at a time in FP32, without decoding; other work on the device inflates it. "
        "A multiply and an add are two operations. "
        "Parameters and operations of scikit-learn heads are not counted."
    )
    return Table("Size and speed", rows, note, names=2)
