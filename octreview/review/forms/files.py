"""A form is shared as a TOML file."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from octreview.domain.form import Form
from octreview.domain.vocabulary import MOST_CLASSES
from octreview.errors import UserError, cause_of
from octreview.support.storage import read_text, shipped_folder, write_text

SHIPPED = {
    "four-classes": "Four classes",
    "neovascular-amd": "Neovascular AMD",
    "diabetic-oedema": "Diabetic macular oedema",
}
MAX_BYTES = 2**18
PLAIN_CAUSES = {"extra_forbidden": "no such key", "missing": "it is missing"}


def open_form(name_or_path: str | Path) -> Form:
    """Read a form's file, or the shipped form with that name."""
    path = Path(name_or_path)
    if name_or_path in SHIPPED:
        path = shipped_folder("resources") / "forms" / f"{name_or_path}.toml"
    elif not path.suffix and not path.exists():
        raise UserError(f"There is no form {str(name_or_path)!r}. Give a TOML file, or one of {', '.join(SHIPPED)}.")
    with suppress(OSError):  # reading it gives the cause
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is larger than a form's limit of {MAX_BYTES // 2**10} KiB.")
    try:
        fields = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a TOML file: {cause_of(error)}.") from error
    try:
        return form_from({"name": path.stem[:80]} | fields)
    except UserError as error:
        raise UserError(f"{path} is not a grading form. {error}") from error


def write_form(form: Form, path: Path) -> None:
    """Each question gets a table of its own, which the writer would otherwise put on one long line."""
    parts = [tomli_w.dumps({"name": form.name})]
    for fields in fields_of(form)["questions"]:
        condition = fields.pop("asked_if", None)
        parts += ["\n[[questions]]\n", tomli_w.dumps(fields)]
        if condition:
            parts += ["[questions.asked_if]\n", tomli_w.dumps(condition)]
    write_text(path, "".join(parts))


def fields_of(form: Form) -> dict[str, Any]:
    """Return the form as its file has it."""
    questions = [
        question.model_dump(mode="json", exclude_defaults=True, exclude={"follows"}) for question in form.questions
    ]
    return {"name": form.name, "questions": questions}


def form_from(fields: dict[str, Any]) -> Form:
    """Undo `fields_of`, and name the first fault in one line."""
    try:
        form = Form.model_validate(fields)
    except ValidationError as error:
        raise UserError(_first_fault(error)) from error
    if form.diagnosis and len(form.diagnosis.choices) > MOST_CLASSES:
        raise UserError(f"The diagnosis can have at most {MOST_CLASSES} classes.")
    return form


def _first_fault(error: ValidationError) -> str:
    faults = error.errors()
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])  # a misspelt key
    place = list(fault["loc"])
    if place[0] == "questions" and len(place) > 1:
        place[:2] = [f"question {int(place[1]) + 1}"]
    cause = PLAIN_CAUSES.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "string_pattern_mismatch":
        cause = "use up to 40 small letters, digits and underscores, starting with a letter"
    where = ", ".join(part for part in place if isinstance(part, str))
    return " ".join(f"In {where}: {cause[0].lower()}{cause[1:]}.".split())
