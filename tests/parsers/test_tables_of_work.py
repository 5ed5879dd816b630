"""A damaged table of labels, predictions, grades or answers is read, or refused in one line with nothing stored."""

import csv
import io
from contextlib import closing

import pytest
from damage import corrupted, for_any, mistyped, unless_refused
from hypothesis import strategies as st
from reading_centre import fluid_form, write_clinic

from octreview.analysis.validation.columns import TableColumns
from octreview.cache import Cache
from octreview.evaluation.predictions_file import read_predictions
from octreview.evaluation.predictions_model import FilePredictor
from octreview.review.exchange.export import export_answers, export_grades
from octreview.review.exchange.merge import import_grades
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.scans.corrections import Corrections
from octreview.scans.folder import ScanFolder
from octreview.support.tables import read_table

LABELS = "path,frame,label,patient,eye,date,age\na.tif,0,CNV,p1,OD,2026-01-05,71\nb.tif,1,DME,p2,OS,5 Jan 2026,64.5\n"
PREDICTIONS = """path,frame,patient,label,status,prediction,p_CNV,p_DME,seen
a.tif,0,p1,CNV,ok,CNV,0.9,0.1,
b.tif,1,p2,DME,unsure,CNV,0.55,0.45,
c.tif,2,p3,DME,other,,0.3,0.7,yes
"""
MARK = '{"m": {"shape": "box", "finding": "PED", "points": [[1, 2], [30, 40]], "size": [64, 64]}}'
GRADES = [["path", "frame", "reader", "grade", "note", "marks"], ["a.tif", 1, "Ann", "CNV", "why", MARK]]
WRITERS = (export_grades, export_answers)
ANSWERS = "path,reader,question,answer\na.tif,Ann,fluid,yes\na.tif,Ann,height,120.5\nc.tif,Bob,activity,dry\n"


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    return ScanFolder(write_clinic(tmp_path_factory.mktemp("tables") / "clinic"))


def as_text(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def written(folder, text):
    (folder / "t.csv").write_text(text, "utf-8")
    return folder / "t.csv"


def merge(project, clinic, path):
    with closing(Cache()) as cache:
        return import_grades(GradeBook(project, clinic, cache), clinic.scans(), path)


def export(project, clinic, write, path):
    with closing(Cache()) as cache:
        write(GradeBook(project, clinic, cache), clinic.scans(), path)
    return path


@for_any(corrupted(LABELS.encode()) | corrupted(LABELS.encode("utf-16")))
def test_a_table_with_any_bytes(new_folder, content):
    (path := new_folder() / "t.csv").write_bytes(content)
    table = unless_refused(read_table, path, ["path"])
    assert table is None or all("path" in row.cells for row in table.rows)


@for_any(mistyped(LABELS, only=r"[^,\n]+"))
def test_a_mistyped_label_table_loses_no_scan(new_folder, clinic, text):
    folder = ScanFolder(clinic.path, Corrections(table=str(written(new_folder(), text))))
    if scans := unless_refused(folder.scans):
        assert len(scans) == 9
        unless_refused(lambda: TableColumns(folder, scans).groupings(["age"]))


@for_any(mistyped(PREDICTIONS, only=r"[^,\n]+"))
def test_a_mistyped_predictions_file_gives_only_probabilities(new_folder, clinic, text):
    path = written(new_folder(), text)
    if file := unless_refused(read_predictions, path):
        assert file.scored.probabilities.sum(axis=1) == pytest.approx(1, abs=0.031)
    with closing(Cache()) as cache:
        unless_refused(FilePredictor.read, path, clinic, clinic.scans(), cache)


@pytest.fixture(scope="module")
def exported(clinic, tmp_path_factory):
    """These are the rows that each way of exporting gives."""
    folder = tmp_path_factory.mktemp("exported")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OCTREVIEW_HOME", str(folder))
        project = Project()
        project.set_form(fluid_form())
        for text in (as_text(GRADES), ANSWERS):
            merge(project, clinic, written(folder, text))
        paths = {write: export(project, clinic, write, folder / f"{write.__name__}.csv") for write in WRITERS}
    return {write: list(csv.reader(io.StringIO(path.read_text("utf-8-sig")))) for write, path in paths.items()}


@pytest.mark.parametrize("write", WRITERS)
@for_any(st.data(), examples=20)
def test_a_mistyped_cell_is_refused_or_what_it_brings_can_be_passed_on(new_folder, clinic, exported, write, data):
    folder, rows = new_folder(), [list(row) for row in exported[write]]
    random = data.draw(st.randoms(use_true_random=True))
    row = random.choice(rows[1:])
    (column,) = random.choices(range(len(row)), [3 + len(cell) ** 0.7 for cell in row])
    row[column] = data.draw(mistyped(row[column] or "x"))
    project, other = Project(folder / "one.octreview"), Project(folder / "other.octreview")
    if not unless_refused(merge, project, clinic, written(folder, as_text(rows))):
        assert not project.history()
        return
    merge(other, clinic, export(project, clinic, write, folder / "again.csv"))
    assert standing(other) == standing(project)


def standing(project):
    values = {(record.path, record.frame, record.slot): record.value for record in project.history()}
    return {place: value for place, value in values.items() if value}
