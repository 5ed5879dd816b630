"""Time saving an answer, the answers table, a merge and the agreement, in a small study and in a large one.

Each scan has two readers' answers to the form for neovascular AMD. Times are CPU time.

    python benchmarks/forms.py [SCANS ...]
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from octreview.cache import Cache
from octreview.domain.question import AnswerType, Question
from octreview.review.entry import Entry
from octreview.review.exchange.export import export_answers
from octreview.review.exchange.merge import import_grades
from octreview.review.forms.files import open_form
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook, blank_record
from octreview.review.project.record import Record, topic_of
from octreview.review.readers.agreement import measure_agreement
from octreview.scans.folder import ScanFolder

FORM = open_form("neovascular-amd")
SAVES = 50


def any_answer(question: Question, random: np.random.Generator) -> str:
    """Most answers are the first choice, so that most questions are asked."""
    if question.type in (AnswerType.NUMBER, AnswerType.TEXT):
        return str(random.integers(100, 400))
    return list(question.keys)[int(random.random() < 0.2)]


def answers_to(folder: ScanFolder, random: np.random.Generator) -> Iterator[Record]:
    for scan in folder.scans():
        reading = folder.read(scan)
        for reader in ("first", "second"):
            blank = blank_record(folder.root, scan, reading.digest, reading.size, "", reader)
            given = {question: any_answer(question, random) for question in FORM.questions}
            for question in FORM.asked(given.__getitem__):
                yield replace(blank, topic=topic_of(question), value=given[question], question=question)


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def time_study(root: Path, count: int, cache: Cache) -> None:
    random = np.random.default_rng(0)
    (root / "scans").mkdir(parents=True)
    for number in range(count):
        Image.fromarray(random.integers(0, 255, (64, 64), np.uint8)).save(root / f"scans/CNV-{number}-1.png")
    project, other = Project(root / "project"), Project(root / "other")
    project.set_form(FORM)
    folder = open_folder(root / "scans", project)
    scans = folder.scans()
    records = list(answers_to(folder, random))
    project.add(*records)
    entries: list[Entry] = []

    def open_work() -> None:
        found = GradeBook(project, folder, cache).look_up(scans)
        entries.extend(
            Entry(scan, each.digest, each.origin, each.work) for scan, each in zip(scans, found, strict=True)
        )

    steps: dict[str, Callable[[], object]] = {
        "open": open_work,
        "agreement": lambda: measure_agreement(entries, {}, {}, FORM),
        "find differences": lambda: [entry.work.differences() for entry in entries],
        "export": lambda: export_answers(GradeBook(project, folder, cache), scans, root / "answers.csv"),
        "merge": lambda: import_grades(GradeBook(other, folder, cache), scans, root / "answers.csv"),
    }
    print(f"{count:,} scans, {len(records):,} answers")
    for name, step in steps.items():
        print(f"  {name}: {cpu_seconds(step):.2f} s")
    saving = cpu_seconds(lambda: [project.add(record) for record in records[:SAVES]])
    print(f"  save one answer: {1000 * saving / SAVES:.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OCTREVIEW_HOME"] = scratch
        with closing(Cache()) as shared_cache:
            for size in sys.argv[1:] or ("100", "2000"):
                time_study(Path(scratch, size), int(size), shared_cache)
