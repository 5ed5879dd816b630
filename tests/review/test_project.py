import multiprocessing
import os
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from octreview.errors import UserError
from octreview.review.project.backups import backups_of
from octreview.review.project.circumstances import WORDING, parse_selection, selection_in_words
from octreview.review.project.file import Project
from octreview.review.project.record import NO_WORK, Kind, Record, Scope, Topic


def grade(number=0):
    return Record("/scans", f"{number}'; DROP TABLE grades; --.png", "origin", 0, "digest", 1, "reader", "CNV")


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    grades = [grade(number) for number in range(30)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: Project(tmp_path / "p").add(each), grades))
    assert set(Project(tmp_path / "p").history()) == set(grades)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("PRAGMA user_version = 99", "newer octreview"), ("PRAGMA application_id = 0", "not an octreview project")],
)
def test_a_newer_or_foreign_file_is_refused_and_left_alone(tmp_path, statement, cause):
    path = tmp_path / "p"
    Project(path).add(grade())
    with closing(sqlite3.connect(path)) as database:
        database.execute(statement)
    before = path.read_bytes()
    with pytest.raises(UserError, match=cause):
        Project(path)
    assert path.read_bytes() == before


def grade_until_killed(path, first, said_saved):
    project = Project(path)
    for number in count(first):
        project.add(grade(number))
        said_saved.send(number)


@pytest.mark.skipif(os.name == "nt", reason="starts its 100 writers by forking")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_grade_said_to_be_saved_survives_100_kills(tmp_path):
    path, saved, chance = tmp_path / "p", [], random.Random(0)
    for kill in range(100):
        heard, said_saved = multiprocessing.Pipe(duplex=False)
        writer = multiprocessing.get_context("fork").Process(
            target=grade_until_killed, args=(path, 10_000 * kill, said_saved)
        )
        writer.start()
        said_saved.close()
        saved += [heard.recv()] if kill % 4 else []  # the rest may die before their first grade
        time.sleep(chance.uniform(0, 0.02))
        writer.kill()
        writer.join()
        with suppress(EOFError):
            while True:
                saved.append(heard.recv())
        assert {grade(number).path for number in saved} <= {each.path for each in Project(path).history()}
    assert len(saved) >= 75


def test_a_full_disk_saves_none_of_a_bulk_grade_and_harms_nothing(tmp_path, full_disk):
    (project := Project(tmp_path / "p")).add(grade())
    with full_disk(project.path.stat().st_size), pytest.raises(UserError, match="Cannot write to the project"):
        project.add(*map(grade, range(500)))
    assert len(Project(project.path).history()) == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda old: b"",
        lambda old: old[:5000],
        lambda old: b"x" * 100 + old[100:],
        lambda old: old[:4096] + bytes(len(old) - 4096),
    ],
)
def test_a_damaged_project_is_refused_and_its_backup_is_named(tmp_path, damage):
    (project := Project(tmp_path / "p")).add(*map(grade, range(99)))
    project.back_up()
    project.path.write_bytes(damaged := damage(project.path.read_bytes()))
    with suppress(UserError):
        project.back_up()
    (backup,) = backups_of(project.path)
    with pytest.raises(UserError, match=backup.name):
        Project(project.path)
    assert project.path.read_bytes() == damaged and len(Project(backup).history()) == 99


def test_a_project_that_vanishes_is_not_replaced_by_an_empty_one(tmp_path):
    (project := Project(tmp_path / "p")).add(grade())
    project.path.unlink()
    with pytest.raises(UserError, match="moved or deleted"):
        project.add(grade())
    assert not project.path.exists()


def test_backups_roll_and_keep_one_from_each_earlier_day(tmp_path):
    project = Project(tmp_path / "p")
    for number in range(14):
        project.add(grade(number))
        os.utime(project.path, (time.time() + 9,) * 2)
        project.back_up()
        if number < 2:
            backups_of(project.path)[-1].rename(tmp_path / "p.backups" / f"2026-01-01T00000{number}.octreview")
    assert [len(Project(path).history()) for path in backups_of(project.path)] == [2, *range(5, 15)]


def test_a_record_of_any_kind_and_scope_comes_back_as_it_was_given(tmp_path):
    records = [
        replace(grade(), topic=Topic(kind, "item", scope), shown=(("a: b", "CNV"),), selection=(("called", "m", "x"),))
        for kind in Kind
        for scope in Scope
    ]
    Project(tmp_path / "p").add(*records)
    assert Project(tmp_path / "p").history() == records
    assert len(NO_WORK.after(records).latest) == len(records)


@given(st.lists(st.sampled_from([*WORDING.values(), "MoE", ", ", " ", "é", "\n"])).map("".join))
@seed(0)
@settings(database=None, deadline=None)
def test_any_wording_of_a_worklist_survives_being_stored_as_codes(words):
    assert selection_in_words(parse_selection(words)) == words
