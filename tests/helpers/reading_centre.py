"""A small study: three volumes of noise, and a form with every type of question."""

import tomllib

import numpy as np
import tifffile

from octreview.review.forms.files import form_from

FIELDS = """
name = "Fluid"
questions = [
  {code="quality", text="Quality", type="scale", asked_of="series", required=true, choices=["good", "fair", "poor"]},
  {code="fluid", text="Fluid", type="yes-no", asked_of="series", required=true},
  {code="height", text="Height", type="number", asked_of="series", required=true, unit="µm", minimum=0, maximum=900},
  {code="others", text="Other findings", type="several-choices", asked_of="series", choices=["tear", "atrophy"]},
  {code="activity", text="Activity", type="one-choice", asked_of="visit", required=true, choices=["active", "dry"]},
  {code="comment", text="Comment", type="text", asked_of="visit"},
]
"""


def fluid_form(**changes):
    """Each keyword is a question's code, with the fields to change, or None to leave the question out."""
    fields = tomllib.loads(FIELDS)
    fields["questions"][2] |= {"tolerance": 10, "asked_if": {"question": "fluid", "answers": ["yes"]}}
    kept = [question for question in fields["questions"] if changes.get(question["code"], {}) is not None]
    return form_from(fields | {"questions": [question | changes.get(question["code"], {}) for question in kept]})


def form_of(**question):
    return form_from({"questions": [{"code": "q", "text": "Q", "required": True} | question]})


def write_volume(folder, name, patient, date):
    pixels = np.random.default_rng(list(name.encode())).integers(0, 255, (3, 64, 64), np.uint8)
    tifffile.imwrite(folder / name, pixels, photometric="minisblack")
    with (folder / "labels.csv").open("a") as table:
        table.write(f"{name},,{patient},OD,{date}\n")


def write_clinic(folder):
    """The first two volumes are one visit."""
    folder.mkdir()
    (folder / "labels.csv").write_text("path,label,patient,eye,date\n")
    write_volume(folder, "a.tif", "p1", "2026-01-05")
    write_volume(folder, "b.tif", "p1", "2026-01-05")
    write_volume(folder, "c.tif", "p1", "2026-02-05")
    return folder


def press(desk, keys):
    """A space stands for Enter."""
    for key in keys:
        if key == " ":
            desk.do(desk.state.answering.go_on)
        else:
            desk.do(desk.state.answering.press, key)
    return desk


def answers(desk, index, reader=None):
    work = desk.session.entries[index].work
    given = {question.code: work.answers(question) for question in work.questions.values()}
    reader = reader or desk.session.role.reader
    return {code: by_reader[reader] for code, by_reader in given.items() if reader in by_reader}
