"""This part of the File menu exports results and reports."""

from functools import partial

from octreview.gui.actions.forms import ask_to_export_answers
from octreview.gui.actions.measurements_export import export_measurements
from octreview.gui.analysis.tab import ERRORS, VALIDATION
from octreview.gui.common.theme import without_mnemonics
from octreview.gui.shell.menus.builder import (
    MenuBuilder,
    named_if_blinded,
    outlining,
    unblinded,
)


def fill(menu: MenuBuilder) -> None:
    window = menu.window
    models = window.in_use.models
    for model in models:
        text = f"Export {without_mnemonics(model.card.name)} predictions…"
        key = "Ctrl+E" if model is models[0] else ""
        menu.for_folder(text, key, partial(window.exports.predictions, model.id), unblinded)
    measurements = partial(export_measurements, window.exports)
    menu.for_folder("Export m&easurements…", "", measurements, unblinded, outlining)
    menu.for_folder("Export gra&des…", "Ctrl+Shift+E", window.exports.grades, named_if_blinded)
    menu.for_folder("Export ans&wers…", "", partial(ask_to_export_answers, window.exports), named_if_blinded)
    menu.for_folder("Export mar&ks as COCO JSON…", "", window.exports.marks, unblinded)
    menu.add_separator()
    menu.for_folder(
        "&Validate the models here", "Ctrl+Shift+R", lambda space: space.show_analysis(VALIDATION), unblinded
    )
    menu.for_folder("&Judge a model's errors", "", lambda space: space.show_analysis(ERRORS), unblinded)
    menu.for_folder("Export corrected labels…", "", window.analysing.export_labels, unblinded)
    menu.for_folder("Error &report…", "Ctrl+R", window.exports.report, unblinded)
    menu.for_folder("Export the key to the pseudonyms…", "", window.exports.key, unblinded)
