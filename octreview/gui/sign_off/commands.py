"""These commands ask the reader what signing and amending need to know."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from octreview.gui.common.dialogs import ask_required_text, present
from octreview.gui.sign_off.sheet import SignOffSheet
from octreview.review.readers.sign_off import EYE_NAMES
from octreview.review.state.review_state import ReviewState
from octreview.review.state.signer import Offer, Signer
from octreview.support.text import joined

WHY_AMEND = "Why are you amending this signed visit? The history keeps the reason."


def ask_to_sign(
    parent: QWidget,
    state: ReviewState,
    meant: int | None,
    say: Callable[[str], object],
    print_page: Callable[[], object],
) -> None:
    """Once the visit is signed, the reader goes on to the next unread eye, or stays to print its page.

    `meant` is the scan at which the key was pressed. One that was pressed while signing is not for the next eye.
    """
    signer = Signer(state)

    def go_on(message: str) -> None:
        say(message if state.scans.next_unread() else f"{message} No unread eye follows.")

    def sign(offer: Offer, conclusion: str, comment: str, then_print: bool) -> None:
        def on_signed() -> None:
            state.grader.said.emit("Signed.")
            if then_print:
                print_page()
            else:
                go_on(joined(f"Signed {_name_of_visit(state, offer)}", conclusion, by=": ") + ".")

        state.grader.said.emit("Signing…")
        signer.sign(offer, conclusion, comment, on_signed)

    def ask() -> None:
        role = state.session.role
        if state.scans.current != meant:
            return
        if signer.is_signed:
            go_on("That visit was signed already.")
        elif obstacle := signer.obstacle():
            state.grader.said.emit(obstacle)
        else:
            offer = signer.offer()
            heading = _name_of_visit(state, offer)
            sheet = SignOffSheet(parent, heading, offer, state.vocabulary, role.reader, can_print=not role.blind)
            sheet.signed.connect(partial(sign, offer))
            present(sheet)

    state.grader.once_reader_is_known(ask)


def ask_to_amend(parent: QWidget, state: ReviewState) -> None:
    index = Signer(state).index
    if index is None:
        return
    say_so = partial(state.grader.said.emit, "The visit is open again. Sign it when you have finished.")
    amend = partial(state.grader.amend, index, on_saved=say_so)
    ask_required_text(parent, "Amend this visit", WHY_AMEND, "Amend", amend)


def _name_of_visit(state: ReviewState, offer: Offer) -> str:
    entry = state.session.entries[offer.index]
    if state.session.role.blind:
        return entry.title
    scan = entry.scan
    who = scan.patient or scan.volume or entry.title
    return joined(who, EYE_NAMES[scan.eye] if scan.eye else "", scan.iso_date, by=" · ")
