"""The projects in tests/samples were written by the releases that they are named after."""

import multiprocessing
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest
from PIL import Image

from octreview.errors import UserError
from octreview.imaging.crop import Box
from octreview.review.open_folder.last_position import LastPosition
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.pseudonyms import write_key
from octreview.review.project.record import NOTE
from octreview.scans.corrections import Corrections


@pytest.fixture
def sample(tmp_path):
    def copy(release):
        """The folder of scans is made to be the one that the project knows."""
        folder = shutil.copytree(Path(__file__).parents[1] / "samples" / f"project-{release}", tmp_path / "sample")
        if release != "0.1":
            with closing(sqlite3.connect(folder / "project.octreview")) as database, database:
                for table in ("settings", "pseudonyms"):
                    database.execute(f"UPDATE {table} SET folder = ? WHERE folder != ''", (str(folder / "scans"),))
        return folder, folder / "project.octreview"

    return copy


@pytest.mark.parametrize("release", ["0.1", "0.2", "0.3"])
def test_an_earlier_project_and_its_grades_file_open_whole(sample, tmp_path, octreview, read_csv, release):
    folder, path = sample(release)
    before, history, then = path.read_bytes(), Project(path).history(), read_csv(folder / "grades.csv")
    assert Project(path).vocabulary() and path.read_bytes() == before
    for project, imports in ((path, ()), (tmp_path / "new", ("--import", folder / "grades.csv"))):
        octreview("grades", folder / "scans", "--project", project, *imports, "--out", tmp_path / "g.csv")
        now = [{column: row[column] for column in then[0]} for row in read_csv(tmp_path / "g.csv")]
        assert now == [row for row in then if project == path or row["grade"] or row["annotated"]]
    octreview("grades", folder / "scans", "--project", path, "--import", folder / "grades.csv")
    Project(path).add(note := replace(history[0], topic=NOTE, value="é"))
    assert Project(path).history() == [*history, note]

    (backup,) = folder.glob("project.octreview.backups/schema-*")
    with closing(sqlite3.connect(backup)) as database:
        assert database.execute("PRAGMA user_version").fetchone()[0] < 3
    assert Project(backup).history() == history


def test_the_history_of_release_0_1_keeps_its_order(sample):
    values = [record.value for record in Project(sample("0.1")[1]).history()]
    assert values == ["DME", "CNV", "DRUSEN", "NORMAL", "", "UNGRADABLE"]


def test_the_corrections_of_release_0_2_are_kept(sample):
    folder, path = sample("0.2")
    expected = Corrections(slices=False, mapping={"AMD": ("CNV", "DRUSEN")})
    assert open_folder(folder / "scans", Project(path)).corrections == expected


def test_all_that_release_0_3_stored_is_kept_and_then_tied_to_pixels(sample, sit, tmp_path, octreview, read_csv):
    folder, path = sample("0.3")
    octreview("grades", folder / "scans", "--project", path, "--history", tmp_path / "history.csv")
    assert read_csv(tmp_path / "history.csv") == read_csv(folder / "history.csv")
    assert Project(path).vocabulary().classes == ("CNV", "DME", "DRUSEN", "NORMAL", "AMD")
    assert Project(path).history()[0].selection == (("urgent",), ("called", "MoE", "CNV"), ("confidence-under", "90"))
    grades = sit(folder / "scans", "Ann", project=path).grades

    moved = (folder / "scans").rename(folder / "renamed")
    scans = open_folder(moved, Project(path))
    assert [scans.read(scan).crop for scan in scans.scans()] == [Box(1, 2, 30, 31), *[Box(0, 0, 20, 20)] * 2]
    write_key(Project(path), scans, tmp_path / "key.csv")
    assert read_csv(tmp_path / "key.csv") == read_csv(folder / "key.csv")
    with Image.open(moved / "a.png") as picture:
        picture.copy().save(moved / "a.png", dpi=(300, 300))
    assert sit(moved, "Ann", project=path).grades == grades and grades[0]


@pytest.mark.parametrize(("since", "is_blind"), [("2020-01-05T08:00+00:00", True), ("2020-01-05T10:00+00:00", False)])
def test_a_reader_who_was_blinded_in_release_0_3_still_changes_a_grade_blind(sample, sit, since, is_blind):
    folder, path = sample("0.3")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE grades SET reader = 'Di', grade = 'CNV', blind = 1, time = '2020-01-05T09:00+00:00'")
    desk = sit(folder / "scans", "Di", project=path, blind=True, blind_period=since)
    desk.go_to("a.png").grade("DME")
    last = Project(path).history()[-1]
    assert (last.value, last.blind) == ("DME", is_blind)


def test_two_spellings_of_a_reader_become_one_with_both_histories(sample, sit):
    folder, path = sample("0.3")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE grades SET reader = 'ANN' WHERE grade = 'AMD'")
    assert Project(path).readers() == ["Ann", "Bo", "Cy"]
    assert sit(folder / "scans", "Ann", project=path).grades[0] == "AMD"


def test_without_a_backup_nothing_is_migrated(sample):
    folder, path = sample("0.3")
    before = path.read_bytes()
    (folder / "project.octreview.backups").write_text("a file where the folder should be")
    with pytest.raises(UserError, match="Cannot write"):
        Project(path).add(Project(path).history()[0])
    assert path.read_bytes() == before


def test_a_full_disk_leaves_an_earlier_project_as_it_was(sample, full_disk):
    path = sample("0.3")[1]
    before, history = path.read_bytes(), Project(path).history()
    with full_disk(len(before)), pytest.raises(UserError, match="Cannot write"):
        Project(path).add(history[0])
    assert path.read_bytes() == before


def migrate_until(statements, path):
    """The process dies as SQLite begins that statement, with every changed page already in the file."""
    connect, counter = sqlite3.connect, count()

    def doomed(*arguments):
        database = connect(*arguments)
        database.execute("PRAGMA cache_size = 1")
        database.set_trace_callback(lambda _: next(counter) == statements and os._exit(9))
        return database

    sqlite3.connect = doomed
    Project(path).set_setting("migrated", "yes")


@pytest.mark.skipif(os.name == "nt", reason="starts its writers by forking")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_kill_at_any_point_of_a_migration_loses_nothing(sample):
    path = sample("0.3")[1]
    history = Project(path).history()
    for statements in count(0, 9):
        writer = multiprocessing.get_context("fork").Process(target=migrate_until, args=(statements, path))
        writer.start()
        writer.join()
        assert Project(path).history() == history
        if writer.exitcode != 9:
            break
    assert statements > 60 and Project(path).setting("migrated") == "yes"


def test_a_position_that_release_0_3_stored_keeps_its_scan_and_its_sample():
    position = LastPosition.model_validate_json('{"lot":7,"worklist":"Random sample","sample":[20,3]}')
    assert position == LastPosition(scan=7, worklist=("sample",), sample=(20, 3))


def test_a_grade_that_may_be_a_name_is_kept_but_does_not_join_the_vocabulary(sample):
    path = sample("0.3")[1]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE grades SET grade = 'SMITH' WHERE grade = 'AMD'")
    assert "SMITH" in [record.value for record in Project(path).history()]
    assert "SMITH" not in Project(path).vocabulary().classes
