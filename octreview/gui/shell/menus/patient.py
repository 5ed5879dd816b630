"""The Patient menu has what concerns a patient's record."""

from collections.abc import Callable
from functools import partial

from octreview.gui.shell.menus.builder import Condition, MenuBuilder, browsing, scan_in_sight, unblinded
from octreview.gui.shell.window import MainWindow
from octreview.gui.sign_off import panel
from octreview.gui.sign_off.commands import ask_to_amend, ask_to_sign
from octreview.gui.sign_off.enter_key import EnterStaysInFields
from octreview.gui.workspace import Workspace
from octreview.review.state.signer import Signer


def fill(menu: MenuBuilder) -> None:
    window = menu.window
    EnterStaysInFields(window, owner=menu.menu)

    def add_named(name: str, text: str, keys: str, run: Callable[[Workspace], object], *conditions: Condition) -> None:
        menu.for_folder(text, keys, run, *conditions)
        menu.menu.actions()[-1].setObjectName(name)

    menu.for_folder("Accept and &sign…", "Return Enter", partial(_sign, window), scan_in_sight, browsing)
    either = partial(_sign_or_amend, window)
    add_named(panel.SIGN_OR_AMEND, "Sign, or &amend a signed visit…", "Ctrl+Return Ctrl+Enter", either, scan_in_sight)
    menu.add_separator()
    text = "Put this slice on the page, or take it &off"
    menu.for_folder(text, "Ctrl+Shift+P", _toggle_key_slice, scan_in_sight, unblinded)
    add_named(panel.PRINT, "&Print a summary of this patient…", "Ctrl+P", partial(_print_summary, window), unblinded)


def _sign(window: MainWindow, space: Workspace) -> None:
    window.once_saved(partial(ask_to_sign, space, space.state, partial(_print_summary, window, space)))


def _sign_or_amend(window: MainWindow, space: Workspace) -> None:
    def choose() -> None:
        if Signer(space.state).can_amend:
            ask_to_amend(space, space.state)
        else:
            _sign(window, space)

    space.state.grader.once_reader_is_known(choose)


def _toggle_key_slice(space: Workspace) -> None:
    space.state.grader.once_reader_is_known(Signer(space.state).toggle_key_slice)


def _print_summary(window: MainWindow, space: Workspace) -> None:
    window.once_saved(partial(window.exports.patient_summary, space))
