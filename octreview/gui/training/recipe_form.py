"""This form has a field for each key of the recipe's schema that the dialog does not ask for itself."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QScrollArea, QWidget

from octreview.gui.common.theme import label
from octreview.models.card import CascadeSpec, MoESpec
from octreview.training.config.recipe import Recipe

ASKED_ELSEWHERE = {"name", "seed", "start_from", "network.kind", "split.by_scan"}
FIRST_SECTIONS = ("masks", "schedule", "optimiser", "network")
FOR_SEGMENTERS = ("masks.", "augmentation.made_lesions", "bm_offset")
FOR_CLASSIFIERS = (
    *("loss.", "gate.", "normal_against_abnormal", "test_robustness", "tie_break", "network.view"),
    *("network.preprocessing", "other_diseases"),
    *("schedule.sampler", "schedule.block_size", "split.protocol", "split.folds"),
    *("augmentation.zoom", "augmentation.off_centre", "augmentation.mirror", "augmentation.white_border"),
)


class NoWheelComboBox(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling the form must not change what passes under the pointer


class RecipeForm(QScrollArea):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.fields: dict[str, QWidget] = {}
        self.edits: dict[str, str] = {}  # by key, where the text differs from the recipe's

    def show_recipe(self, recipe: Recipe) -> None:
        """Edits stay for the keys that this recipe has too."""
        page = QWidget()
        current_section = ""
        form = QFormLayout(page)
        form.setVerticalSpacing(3)
        self.fields = {}
        for key, info, value in sorted(_keys(recipe, ""), key=lambda entry: _rank(entry[0])):
            if key in ASKED_ELSEWHERE or not _applies(key, recipe):
                continue
            section, _, name = key.rpartition(".")
            if section != current_section:
                current_section = section
                form.addRow(label(section.capitalize() or "Other", "heading"))
            if self.edits.get(key) == _text(value):
                del self.edits[key]
            field = self._field(key, info, _text(value))
            self.fields[key] = field
            field.setAccessibleName(key)
            field.setToolTip(f"{key}\n{info.description or ''}".strip())
            form.addRow(name.replace("_", " ").capitalize(), field)
        self.edits = {key: text for key, text in self.edits.items() if key in self.fields}
        self.setWidget(page)

    def _field(self, key: str, info: FieldInfo, default: str) -> QWidget:
        edit = partial(self._edit, key, default)
        text = self.edits.get(key, default)
        if info.annotation is bool:
            box = QCheckBox()
            box.setChecked(text == "true")
            box.toggled.connect(lambda checked: edit(_text(checked)))
            return box
        if get_origin(info.annotation) is Literal:
            choice = NoWheelComboBox()
            choice.addItems([_text(option) for option in get_args(info.annotation)])
            choice.setCurrentText(text)
            choice.currentTextChanged.connect(edit)
            return choice
        line = QLineEdit(text, placeholderText=default)
        line.setCursorPosition(0)
        line.textChanged.connect(lambda typed: edit(typed.strip() or default))
        return line

    def _edit(self, key: str, default: str, text: str) -> None:
        self.edits[key] = text
        if text == default:
            del self.edits[key]
        self.changed.emit()


def _keys(model: BaseModel, prefix: str) -> Iterator[tuple[str, FieldInfo, Any]]:
    for name, info in type(model).model_fields.items():
        value = getattr(model, name)
        if isinstance(value, BaseModel):
            yield from _keys(value, f"{prefix}{name}.")
        else:
            yield prefix + name, info, value


def _rank(key: str) -> int:
    section = key.rpartition(".")[0]
    if section in FIRST_SECTIONS:
        return FIRST_SECTIONS.index(section)
    if section:
        return len(FIRST_SECTIONS)
    return len(FIRST_SECTIONS) + 1  # the top-level keys come last


def _applies(key: str, recipe: Recipe) -> bool:
    if key.startswith(FOR_SEGMENTERS):
        return recipe.is_segmenter
    if key.startswith(FOR_CLASSIFIERS) and recipe.is_segmenter:
        return False
    if key.startswith(("autoencoder.", "heads.")):
        return isinstance(recipe.network, CascadeSpec)
    if key in ("expert_gain", "loss.balance", "loss.decisiveness"):
        return isinstance(recipe.network, MoESpec)
    return True


def _text(value: object) -> str:
    """Write a value as `--set` takes it."""
    return value if isinstance(value, str) else json.dumps(value)
