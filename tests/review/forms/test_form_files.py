"""Forms are made, shared as TOML and changed, and no change reinterprets an answer."""

import pytest
import tomli_w
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from reading_centre import fluid_form, form_of, press

from octreview.domain.form import DEFAULT_FORM
from octreview.domain.question import AnswerType, Question, Scope
from octreview.errors import UserError
from octreview.review.forms.changes import answers_set_aside
from octreview.review.forms.draft import FormDraft
from octreview.review.forms.files import SHIPPED, fields_of, open_form, write_form
from octreview.review.project.file import Project

ANY_VALUE = st.recursive(
    st.text(max_size=8)
    | st.sampled_from([*AnswerType, *Scope, "fluid", "diagnosis", "yes", "UNGRADABLE", "a; b"]).map(str)
    | st.floats()
    | st.integers()
    | st.booleans()
    | st.dates(),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.sampled_from(["question", "answers"]), values),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("forms") / "form.toml"


def check_read_or_refused(file):
    """A file gives one line of complaint, or a form that can be written again and whose every answer can be read."""
    try:
        form = open_form(file)
    except UserError as error:
        assert str(file) in str(error) and "\n" not in str(error)
        return
    write_form(form, file)
    assert open_form(file) == form
    for question in form.questions:
        assert [question.parse(answer) for answer in question.keys] == list(question.keys)
        assert len(set(question.keys.values())) == len(question.keys)


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([*Question.model_fields, "x"]), ANY_VALUE), max_size=2))
@seed(0)
@settings(database=None, deadline=None, max_examples=200)
def test_any_value_under_any_key_is_read_or_refused(file, changes):
    fields = fields_of(fluid_form())
    for number, key, value in changes:
        fields["questions"][number][key] = value
    file.write_text(tomli_w.dumps(fields), "utf-8")
    check_read_or_refused(file)


@given(st.integers(0, 900), st.integers(0, 40), st.binary(max_size=3))
@seed(0)
@settings(database=None, deadline=None)
def test_any_damage_to_the_file_is_read_or_refused(file, start, length, inserted):
    write_form(fluid_form(), file)
    whole = file.read_bytes()
    file.write_bytes(whole[:start] + inserted + whole[start + length :])
    check_read_or_refused(file)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('type = "yes-no"', 'tpye = "yes-no"', "In question 2, tpye: no such key."),
        ('code = "fluid"', 'code = "quality"', "two questions have the code quality"),
        ('"yes",', '"maybe",', "height depends on 'maybe', which is no choice of fluid"),
        ("maximum = 900.0", "maximum = 0", "In question 3: the minimum must be under the maximum."),
        ('"fair",', '"Good",', "given twice"),
    ],
)
def test_a_fault_is_named_with_its_question(file, old, new, cause):
    write_form(fluid_form(), file)
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(UserError, match=cause):
        open_form(file)


def test_a_form_that_notepad_saved_is_the_same_form(file):
    write_form(fluid_form(), file)
    file.write_text(file.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert open_form(file) == fluid_form()


def test_the_shipped_forms_open_and_pass_through_a_draft_unchanged():
    assert open_form("four-classes") == DEFAULT_FORM == Project().form()
    for name, title in SHIPPED.items():
        form = open_form(name)
        assert form.name == title and FormDraft(form).form() == form


def test_the_names_under_which_answers_are_stored_never_change():
    assert [question.item for question in fluid_form().questions] == [
        "quality@b5274a35",
        "fluid@04a7d31f",
        "height@83e2a1ea",
        "others@a0c5df33",
        "activity@d2bd8f53",
        "comment@2cf27f60",
    ]


@pytest.mark.parametrize(
    ("changes", "set_aside"),
    [
        ({"activity": {"choices": ["dry", "scarred", "active"]}}, set()),
        ({"others": {"choices": ["atrophy", "tear"]}}, set()),
        ({"height": {"maximum": 2000, "tolerance": 5, "required": False, "help": "From the RPE"}}, set()),
        ({"fluid": {"text": "FLUID?"}}, set()),
        ({"fluid": {"text": "Any fluid", "first_text": "Fluid"}}, set()),
        ({"fluid": {"text": "No fluid"}}, {"fluid", "height"}),
        ({"height": {"unit": "mm"}}, {"height"}),
        ({"quality": {"choices": ["good", "poor"]}}, {"quality"}),
        ({"others": {"choices": ["tear", "atrophy", "fibrosis"]}}, {"others"}),
        ({"activity": {"asked_of": "series"}}, {"activity"}),
    ],
)
def test_only_a_change_of_meaning_makes_a_new_question(changes, set_aside):
    changed = fluid_form(**changes)
    assert {question.code for question in fluid_form().questions if question.item not in changed.by_item} == set_aside


def test_answers_that_are_set_aside_are_exported_and_come_back_with_their_form(
    sit, clinic, octreview, file, tmp_path, read_csv
):
    Project().set_form(fluid_form())
    press(sit(clinic), "1140 ")
    write_form(fluid_form(height={"unit": "mm"}), file)
    notice = answers_set_aside(fluid_form(), open_form(file), Project().answer_counts())
    assert "keeps 1 earlier answer to “Height (µm)”" in notice
    octreview("form", "--use", file)
    assert "Height (mm)" in octreview("form")
    desk = sit(clinic)
    assert desk.state.answering.focus.question.unit == "mm"
    press(desk, "2 ")
    octreview("grades", clinic, "--answers", tmp_path / "a.csv")
    assert [(row["answer"], row["unit"]) for row in read_csv(tmp_path / "a.csv")][2:] == [("40", "µm"), ("2", "mm")]
    Project().set_form(fluid_form())
    assert sit(clinic).state.answering.focus.answer_to(fluid_form().by_code["height"]) == "40"


def test_a_draft_makes_codes_and_keeps_its_conditions_through_changes():
    draft = FormDraft(fluid_form())
    draft.questions[1].code = "wet"
    draft.add_copy(3)
    draft.add(0)
    draft.questions[0].text = "Œdème: 2 types?"
    assert list(draft.form().by_code)[:5] == ["deme_2_types", "quality", "wet", "height", "height_2"]
    assert draft.form().by_code["height_2"].asked_if.question == "wet"
    draft.move(2, 3)
    with pytest.raises(UserError, match="no earlier question"):
        draft.form()
    draft.remove(3)
    assert draft.form().by_code["height"].asked_if is None


def test_a_reworded_question_is_new_unless_it_is_said_to_mean_the_same():
    form = fluid_form()
    for wording in ("Any fluid", "Fluid anywhere"):
        draft = FormDraft(form)
        draft.questions[1].text = wording
        assert draft.form().by_item.keys() != form.by_item.keys()
        draft.questions[1].means_the_same = True
        form = draft.form()
        assert form.by_item.keys() == fluid_form().by_item.keys()


@pytest.mark.parametrize(("typed", "stored"), [("12,5", "12.5"), ("040 µm", "40"), ("-0", "0"), ("u", "UNGRADABLE")])
def test_a_number_is_stored_one_way(typed, stored):
    assert form_of(type="number", unit="µm").questions[0].parse(typed) == stored


@pytest.mark.parametrize("typed", ["1,250", "1e3", "nan", "12 mm", "١٢"])
def test_a_doubtful_number_is_refused(typed):
    with pytest.raises(UserError):
        form_of(type="number", unit="µm").questions[0].parse(typed)
