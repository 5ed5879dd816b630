"""This part of the File menu trains, adapts and chooses models."""

from functools import partial

from octreview.gui.actions.import_dialog import ask_network
from octreview.gui.common.theme import without_mnemonics
from octreview.gui.shell.menus.builder import (
    MenuBuilder,
    outlining,
    unblinded,
)


def fill(menu: MenuBuilder) -> None:
    window = menu.window
    models = window.in_use.models
    menu.add("&Train a model…", "Ctrl+T", window.ask_training, unblinded)
    for model in models:
        text = f"Adapt {without_mnemonics(model.card.name)} to my grades…"
        menu.for_folder(text, "", partial(window.adapt, model.id), unblinded)
    menu.add("Use another &model…", "", window.in_use.ask, unblinded)
    import_network = partial(ask_network, window, window.workers, window.in_use.use)
    menu.add("Import a timm network…", "", import_network, unblinded)
    menu.for_folder("Use another tool's predictions…", "", window.analysing.ask_predictions, unblinded)
    menu.add("Use the starter models", "", window.in_use.use_starters, unblinded)
    menu.add_toggle("Out&line and measure the retina", "", window.in_use.toggle_outlining, outlining, unblinded)
