"""The Patient menu has what concerns a patient's record."""

from collections.abc import Callable
from functools import partial

from octreview.gui.actions.erasing import ask_to_erase
from octreview.gui.actions.visit_page import show_visit_page
from octreview.gui.common.dialogs import tell
from octreview.gui.follow_up.both_eyes_page import BothEyesPage
from octreview.gui.follow_up.visits_page import VisitsPage
from octreview.gui.shell.menus.builder import Condition, MenuBuilder, browsing, scan_in_sight, unblinded
from octreview.gui.shell.window import MainWindow
from octreview.gui.sign_off import panel
from octreview.gui.sign_off.commands import ask_to_amend, ask_to_sign
from octreview.gui.sign_off.enter_key import EnterStaysInFields
from octreview.gui.workspace import Workspace
from octreview.review.state.follow_up import missing_facts
from octreview.review.state.signer import Signer

HOW_TO_STATE = "F2 in the list sets the patient, eye and date."


def fill(menu: MenuBuilder) -> None:
    window = menu.window
    EnterStaysInFields(window, owner=menu.menu)

    def add_named(name: str, text: str, keys: str, run: Callable[[Workspace], object], *conditions: Condition) -> None:
        menu.for_folder(text, keys, run, *conditions)
        menu.menu.actions()[-1].setObjectName(name)

    menu.for_folder("&Follow-up of this eye", "Ctrl+U", partial(_open_pair, VisitsPage), unblinded)
    menu.for_folder("&Both eyes", "Ctrl+Shift+U", partial(_open_pair, BothEyesPage), unblinded)
    menu.add_separator()
    menu.for_folder("Accept and &sign…", "Return Enter", partial(_sign, window), scan_in_sight, browsing)
    either = partial(_sign_or_amend, window)
    add_named(panel.SIGN_OR_AMEND, "Sign, or &amend a signed visit…", "Ctrl+Return Ctrl+Enter", either, scan_in_sight)
    menu.for_folder("&History of this visit…", "", window.readers.visit_history)
    menu.add_separator()
    text = "Put this slice on the page, or take it &off"
    menu.for_folder(text, "Ctrl+Shift+P", _toggle_key_slice, scan_in_sight, unblinded)
    add_named(panel.PRINT, "&Print this visit…", "Ctrl+P", partial(_print_page, window), unblinded)
    menu.add_separator()
    menu.for_folder("&Erase this patient…", "", partial(_erase_patient, window), unblinded)


def _open_pair(kind: type[VisitsPage] | type[BothEyesPage], space: Workspace) -> None:
    """The key that opens a page also closes it."""
    index = space.state.scans.current
    if isinstance(space.page, kind):
        space.close_page()
    elif index is None:
        tell(space, "Which eye?", "Choose one of the patient's scans first.")
    elif missing := missing_facts(space.session.entries[index].scan, needs_date=kind is VisitsPage):
        tell(space, "Which eye?", f"This scan's file does not give its {missing}. {HOW_TO_STATE}")
    elif space.is_listed():
        page = space.page_of(kind, partial(kind, space))
        page.open(index)
        space.show_page(page)


def _sign(window: MainWindow, space: Workspace) -> None:
    state, print_page = space.state, partial(_print_page, window, space)
    window.once_saved(partial(ask_to_sign, space, state, state.scans.current, window.notice.say, print_page))


def _sign_or_amend(window: MainWindow, space: Workspace) -> None:
    def choose() -> None:
        if Signer(space.state).can_amend:
            ask_to_amend(space, space.state)
        else:
            _sign(window, space)

    space.state.grader.once_reader_is_known(choose)


def _toggle_key_slice(space: Workspace) -> None:
    space.state.grader.once_reader_is_known(Signer(space.state).toggle_key_slice)


def _print_page(window: MainWindow, space: Workspace) -> None:
    window.once_saved(partial(show_visit_page, space, window.exports, window.notice.say))


def _erase_patient(window: MainWindow, space: Workspace) -> None:
    def close_folder(then: Callable[[], object]) -> None:
        window.opener.close()
        window.forget_folders()  # one may bear the patient's name, and the last would open at the next start
        then()

    def close_once_saved(then: Callable[[], object]) -> None:
        window.once_saved(partial(close_folder, then))

    window.once_saved(partial(ask_to_erase, space, close_once_saved, window.notice.say))
