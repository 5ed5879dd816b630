"""In a cross-validation every scan is predicted once, by a network that learned only from the other folds."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.nn import Module

from octreview.domain.classes import ABNORMAL, NORMAL, class_of
from octreview.domain.scan import SCAN_COLUMNS
from octreview.errors import UserError
from octreview.evaluation.metrics import Integers
from octreview.inference.calibration import staged_calls
from octreview.models.card import HeadKind
from octreview.models.cascade import Cascade
from octreview.models.heads import Stages
from octreview.support.storage import read_text, write_text
from octreview.support.tables import write_table
from octreview.training.cascade.features import extract
from octreview.training.cascade.heads import fine_tune_heads, fit_head, fit_stages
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


class FoldTable(NamedTuple):
    """These are one fold's rows of a predictions file."""

    task: str
    method: str
    classes: list[str]
    rows: list[list[object]]


def cross_validate(folds: Sequence[Partition], context: Context) -> dict[tuple[str, str], Path]:
    """Write one predictions file for each (task, method), with a `fold` column counted from 1."""
    tables: dict[tuple[str, str], list[FoldTable]] = {}
    for number, fold in enumerate(folds, 1):
        for table in _run_fold(fold, number, len(folds), context):
            tables.setdefault((table.task, table.method), []).append(table)
    files = {}
    for (task, method), by_fold in tables.items():
        files[task, method] = context.log.run.fold_predictions(task, method)
        columns = [*SCAN_COLUMNS, "prediction", *(f"p_{name}" for name in by_fold[0].classes), "fold"]
        write_table(files[task, method], columns, (row for table in by_fold for row in table.rows))
    context.log.event("folds", predicted=list(files))
    return files


def _run_fold(fold: Partition, number: int, fold_count: int, context: Context) -> list[FoldTable]:
    """A finished fold is kept among the checkpoints, so that a resumed run goes on with the fold that it was in."""
    path = context.log.run.checkpoints / f"fold-{number}.json"
    with suppress(UserError, ValueError):
        return [FoldTable(*fields) for fields in json.loads(read_text(path))]
    context.log.event("fold", fold=number, folds=fold_count)
    context.log.note(f"Fold {number} of {fold_count}")
    context = replace(context, checkpoint=path.with_suffix(".safetensors"))
    measure_cost = number == 1 and context.log.run.job.in_study
    tables = [_table(answers, number, context) for answers in _train_and_answer(fold, context, measure_cost)]
    write_text(path, json.dumps(tables))
    context.checkpoint.unlink(missing_ok=True)
    return tables


def _train_and_answer(fold: Partition, context: Context, measure_cost: bool) -> Iterator[FoldAnswers]:
    network = starting_network(context)
    if isinstance(network, Cascade):
        features, labels = prepare_features(network, fold, context)
        test_features = network.scaler(extract(network, fold.test, context))
        for kind in context.recipe.head_kinds:
            for heads in _fit_heads(network, kind, features, labels, context):
                yield from _answers_of_heads(heads, kind, fold, test_features, context)
            if measure_cost:
                log_cost(network, kind, context)
    else:
        classes = context.data.classes
        trainer = Trainer(network, fold, context)
        trainer.fit()
        logits, _ = trainer.predict(fold.test)
        task = "stage one" if classes == [ABNORMAL, NORMAL] else "all at once"
        yield FoldAnswers(context.recipe.name, task, classes, fold.test, logits.log_softmax(1))
        if measure_cost:
            log_cost(network, context.recipe.name, context)


def _fit_heads(network: Cascade, kind: HeadKind, features: Tensor, labels: Integers, context: Context) -> list[Module]:
    """Give the network its heads and return them. New staged heads come with one for all classes, to compare with."""
    if context.data.kept_classes:
        fine_tune_heads(network.heads, features, labels, context)
        return [network.heads]
    all_at_once = fit_head(kind, "all at once", features, labels, context)
    if not network.spec.staged:
        network.heads = all_at_once
        return [all_at_once]
    network.heads = fit_stages(kind, features, labels, context)
    return [network.heads, all_at_once]


def _answers_of_heads(
    heads: Module, kind: HeadKind, fold: Partition, features: Tensor, context: Context
) -> Iterator[FoldAnswers]:
    classes = context.data.classes
    if not isinstance(heads, Stages):
        yield FoldAnswers(kind, "all at once", classes, fold.test, heads(features))
        return
    yield FoldAnswers(kind, "stage one", [ABNORMAL, NORMAL], fold.test, heads.one(features))
    diseases = [name for name in classes if name != NORMAL]
    if len(diseases) > 1:
        diseased = context.data.labels[fold.test] != heads.normal
        yield FoldAnswers(kind, "stage two", diseases, fold.test[diseased], heads.two(features[diseased]))
    yield FoldAnswers(kind, "both stages", classes, fold.test, heads(features))


def _table(answers: FoldAnswers, fold_number: int, context: Context) -> FoldTable:
    classes = answers.classes
    rows: list[list[object]] = []
    for index, probabilities in zip(answers.scans, answers.log_probabilities.exp().numpy(), strict=True):
        scan = context.data.scans[index]
        if answers.task == "both stages":
            call = int(staged_calls(probabilities, classes.index(NORMAL)))
        else:
            call = int(np.argmax(probabilities))
        cells = [scan.path, scan.frame, scan.patient, class_of(scan.label, classes), "ok", classes[call]]
        rows.append([*cells, *(f"{value:.6g}" for value in probabilities), fold_number])
    return FoldTable(answers.task, answers.method, classes, rows)
