import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from octreview.errors import UserError
from octreview.review.project import Grade, Project


def grade(number=0):
    return Grade("/scans", f"{number}'; DROP TABLE grades; --.png", "origin", 0, "digest", 1, "reader", "CNV")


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
