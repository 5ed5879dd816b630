"""These commands ask the reader what signing and amending need to know."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from octreview.gui.common.dialogs import ask_required_text, present
from octreview.gui.sign_off.sheet import SignOffSheet
from octreview.review.sign_off import EYE_NAMES
from octreview.review.state.review_state import ReviewState
from octreview.review.state.signer import Offer, Signer
from octreview.support.text import joined

WHY_AMEND = "Why are you amending this signed visit? The history keeps the reason."


def ask_to_sign(parent: QWidget, state: ReviewState, print_page: Callable[[], object]) -> None:
    """Once the visit is signed, the reader goes on to the next unread eye, or stays to print its page."""
    signer = Signer(state)

    def sign(offer: Offer, conclusion: str, comment: str, then_print: bool) -> None:
        signed = joined(f"Signed {_name_of_visit(state, offer)}", conclusion, by=": ")
        go_on = partial(signer.go_to_next_unread, f"{signed}.")
        signer.sign(offer, conclusion, comment, print_page if then_print else go_on)

    def ask() -> None:
        role = state.session.role
        if signer.is_signed:
            signer.go_to_next_unread("That visit was signed already.")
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
