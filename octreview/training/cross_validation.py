"""Cross-validation: every scan is predicted once, by parts that learned only from the other folds."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import Tensor

from octreview.domain.classes import ABNORMAL, NORMAL, class_of
from octreview.domain.scan import SCAN_COLUMNS
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.inference.calibration import staged_calls
from octreview.models.cascade import Cascade
from octreview.support.storage import read_text, write_text
from octreview.support.tables import write_table
from octreview.training.cascade.features import extract
from octreview.training.cascade.heads import fit_head, fit_stages
from octreview.training.cascade.pipeline import prepare_features
from octreview.training.data.protocol import Partition
from octreview.training.fit.context import Context
from octreview.training.fit.cost import log_cost
from octreview.training.fit.loop import Trainer
from octreview.training.fit.start import starting_network


@dataclass(frozen=True)
class FoldAnswers:
    method: str
    task: str
    classes: list[str]
    scans: Integers
    log_probabilities: Tensor


def cross_validate(folds: Sequence[Partition], context: Context) -> dict[tuple[str, str], Path]:
    """Write one predictions file for each (task, method), with a `fold` column counted from 1."""
    rows: dict[tuple[str, str], list[list[object]]] = {}
    classes, run = {}, context.log.run
    for number, fold in enumerate(folds, 1):
        for task, method, own_classes, own_rows in _finished_fold(fold, number, len(folds), context):
            classes[task] = own_classes
            rows.setdefault((task, method), []).extend(own_rows)
    files = {}
    for (task, method), own in rows.items():
        files[task, method] = run.fold_predictions(task, method)
        columns = [*SCAN_COLUMNS, "prediction", *(f"p_{name}" for name in classes[task]), "fold"]
        write_table(files[task, method], columns, own)
    context.log.event("folds", predicted=list(files))
    return files


def _finished_fold(fold: Partition, number: int, count: int, context: Context) -> list[list]:
    """Kept among the checkpoints, so that a resumed run goes on with the fold that it was in."""
    path = context.log.run.checkpoints / f"fold-{number}.json"
    with suppress(UserError, ValueError):
        return json.loads(read_text(path))
    context.log.event("fold", fold=number, folds=count)
    context.log.note(f"Fold {number} of {count}")
    context = replace(context, checkpoint=path.with_suffix(".safetensors"))
    answers = _answer(fold, context, measuring=number == 1 and context.log.run.job.in_study)
    finished = [[each.task, each.method, each.classes, _rows(each, number, context)] for each in answers]
    write_text(path, json.dumps(finished))
    context.checkpoint.unlink(missing_ok=True)
    return finished


def _answer(fold: Partition, context: Context, measuring: bool) -> Iterator[FoldAnswers]:
    network, classes = starting_network(context), context.data.classes
    if not isinstance(network, Cascade):
        trainer = Trainer(network, context)
        trainer.fit(fold)
        task = "stage one" if classes == [ABNORMAL, NORMAL] else "all at once"
        logits, _ = trainer.answers(fold.test)
        yield FoldAnswers(context.recipe.name, task, classes, fold.test, logits.log_softmax(1))
        if measuring:
            log_cost(network, context.recipe.name, context)
        return
    features, labels = prepare_features(network, fold, context)
    tested = network.scaler(extract(network, fold.test, context))
    for kind in context.recipe.head_kinds:
        network.heads = fit_head(kind, "all at once", features, labels, context)
        at_once = FoldAnswers(kind, "all at once", classes, fold.test, network.heads(tested))
        if network.spec.staged:
            network.heads = stages = fit_stages(kind, features, labels, context)
            yield FoldAnswers(kind, "stage one", [ABNORMAL, NORMAL], fold.test, stages.one(tested))
            if len(diseases := [name for name in classes if name != NORMAL]) > 1:
                diseased = context.data.labels[fold.test] != stages.normal
                yield FoldAnswers(kind, "stage two", diseases, fold.test[diseased], stages.two(tested[diseased]))
            yield FoldAnswers(kind, "both stages", classes, fold.test, stages(tested))
        yield at_once
        if measuring:
            log_cost(network, kind, context)


def _rows(answers: FoldAnswers, fold: int, context: Context) -> list[list[object]]:
    rows = []
    for index, probabilities in zip(answers.scans, answers.log_probabilities.exp().numpy(), strict=True):
        scan = context.data.scans[index]
        staged = answers.task == "both stages"
        call = staged_calls(probabilities, answers.classes.index(NORMAL)) if staged else np.argmax(probabilities)
        cells = [scan.path, scan.frame, scan.patient, class_of(scan.label, answers.classes), "ok"]
        rows.append([*cells, answers.classes[call], *(f"{value:.6g}" for value in probabilities), fold])
    return rows
