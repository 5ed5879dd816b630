"""A name is planted in each place from which a user's text can reach an error report."""

import shutil
from dataclasses import replace

import pytest

from octreview.analysis.cohort import Question, gather
from octreview.cli.opening import classified
from octreview.domain.classes import ClassMap
from octreview.domain.vocabulary import Vocabulary
from octreview.inference.predictor import Predictor
from octreview.models.saved import SavedModel
from octreview.reports.errors.files import write_error_report
from octreview.reports.errors.report import Choices
from octreview.review.marks import Mark, mark_topic
from octreview.review.project.corrections import open_folder
from octreview.review.project.file import Project
from octreview.review.project.grade_book import GradeBook
from octreview.review.project.record import ADJUDICATION, NOTE, Record
from octreview.support.parallel import no_progress

PLANTED = {
    "ABBOTT": "the judged model's name",
    "BAKER": "a class that the model learned from a folder's name",
    "CLARK": "a label that is mapped onto two classes",
    "DAVIS": "the label of the same pixels elsewhere",
    "EVANS": "a label that is left out",
    "FOSTER": "a grade from a merged file",
    "GRAHAM": "an adjudication",
    "HUGHES": "a filter by label",
    "IRWIN": "a filter by grade",
    "JONES": "a subset's title",
    "KELLY": "the name of a model that cannot run",
    "LEWIS": "the name of a model that is shown beside the judged one",
    "MORRIS": "a class of that other model",
    "NOLAN": "a patient's id",
    "OWENS": "a file's name",
    "PRICE": "a note",
    "QUINN": "a reader's own finding",
}
SELECTION = (
    ("subset", "Label JONES, called CNV"),
    ("against-label", "ABBOTT"),
    ("labelled-as", "HUGHES"),
    ("graded-as", "IRWIN"),
    ("called", "LEWIS", "MORRIS"),
    ("confidence-under", "90"),
)


def renamed(model, name, **changes):
    return replace(model, card=model.card.model_copy(update={"name": name, **changes}))


@pytest.fixture
def write(synthetic, tmp_path, octreview, starter, cache):
    """Two DME scans are labelled CLARK and called BAKER. Gives a function that writes their report."""
    root = tmp_path / "in"
    root.mkdir()
    first, second, third = sorted(synthetic.glob("DME/*"))[:3]
    labels = [(first, "CLARK"), (second, "CLARK"), (first, "DAVIS"), (third, "EVANS"), (third, "FOSTER")]
    labels += [(third, "ERM"), (third, "ODD SPOT")]
    lines = ["file,label,patient"]
    for number, (source, label) in enumerate(labels):
        shutil.copy(source, root / f"OWENS {'abcdefg'[number]}.png")
        lines.append(f"OWENS {'abcdefg'[number]}.png,{label},NOLAN{'0' * number}7")
    (root / "labels.csv").write_text("\n".join(lines))
    (tmp_path / "grades.csv").write_text("path,reader,grade\nOWENS a.png,Ann,FOSTER\n")
    octreview("grades", root, "--import", tmp_path / "grades.csv")
    project = Project()
    project.set_vocabulary(Vocabulary(("CNV", "ODD SPOT")))
    folder = open_folder(root, project)

    models = [
        renamed(starter, "ABBOTT", classes=["CNV", "BAKER", "DRUSEN", "NORMAL"]),
        renamed(starter, "LEWIS", classes=["CNV", "MORRIS", "DRUSEN", "NORMAL"]),
        renamed(SavedModel.open("cascade"), "KELLY"),
    ]
    predictors = [Predictor(model, cache, "cpu") for model in models]
    entries = classified(GradeBook(project, folder, cache), folder, predictors[:1], no_progress)
    mark = Mark(shape="point", finding="QUINN", points=((9, 9),), size=(512, 496))
    work = {ADJUDICATION: "GRAHAM", NOTE: "PRICE", mark_topic("1"): mark.model_dump_json()}
    records = [Record("", "", "", 0, "", 0, "Ann", value, topic) for topic, value in work.items()]
    entries[0].work = entries[0].work.after(records)
    cards = {model.id: model.card for model in models}
    class_maps = {model.id: ClassMap(model.card.classes, {"CLARK": ("CNV", "DRUSEN")}) for model in models}
    cohort = gather(Question(entries, entries, cards, class_maps, models[0].id, "", False, SELECTION))

    def write(name, **choices):
        chosen = Choices(("CLARK", "BAKER"), **choices)
        write_error_report(tmp_path / name, cohort, chosen, folder, project, predictors, None, no_progress)
        return tmp_path / name

    return write


def leaks(text):
    return [place for name, place in PLANTED.items() if name in text.upper()]


def test_no_planted_name_reaches_a_pseudonymised_report_and_the_counts_stay(write, text_of, pdf_writer):
    assert leaks(text_of(write("named.html", identify=True, free_text={"PRICE", "QUINN"}))) == list(PLANTED.values())
    assert leaks(text_of(write("r.csv"))) == []
    for name in ("r.html", "r.xlsx", "r.pdf"):
        if name == "r.pdf":
            pdf_writer()
        text = " ".join(text_of(write(name)).split())
        assert leaks(text) == []
        assert "Class 2 ↔ Class 1 errors" in text
        assert "3 with a withheld label" in text and "1 ERM, not" in text and "1 ODD SPOT, not" in text
        assert "Under 90%" in text
        assert "2 scans of 1 known patient" in text  # NOLAN7 and NOLAN07
