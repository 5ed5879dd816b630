"""The signer offers the reader a conclusion for the visit on screen, and signs it."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from octreview.review.lists.visits import leading_scan
from octreview.review.project.record import AMENDMENT, EYE_GRADE, SIGN_OFF, Scope
from octreview.review.readers.sign_off import COMMENT, KEY_SLICE, gravest_grade, local_time
from octreview.review.state.recorder import Edit
from octreview.review.state.review_state import ReviewState
from octreview.support.text import joined


@dataclass(frozen=True)
class Offer:
    """This is what the reader is shown before they sign."""

    index: int  # of the scan on screen
    series: tuple[tuple[int, ...], ...]  # all that the signature would cover
    conclusion: str  # empty if the reader has yet to choose one
    comment: str
    proposed_by: str = ""  # the models, if the conclusion is their verdict
    remark: str = ""  # where the conclusion comes from, or why there is none
    is_fixed: bool = False  # an earlier signature holds the conclusion and the comment
    needs_conclusion: bool = True  # a grading form may ask for no diagnosis


class Signer:
    """It keeps nothing of its own, so any view may make one."""

    def __init__(self, state: ReviewState) -> None:
        self._state = state
        self._session = state.session

    @property
    def index(self) -> int | None:
        """Nobody signs for a scan that has yet to show."""
        on_screen = self._state.on_screen
        return on_screen.index if on_screen.settled else None

    @property
    def is_signed(self) -> bool:
        return self.index is not None and self._session.work.is_signed(self.index)

    @property
    def can_amend(self) -> bool:
        return self.index is not None and self._session.work.is_locked(self.index, EYE_GRADE)

    def obstacle(self) -> str:
        """Say why the visit on screen cannot be signed now, or nothing if it can."""
        session = self._session
        if self.index is None:
            return "There is no scan on screen to sign for."
        if session.role.adjudicating:
            return "An adjudication is not signed."
        if session.finding:
            return "Scans are still being found, and this visit may have more."
        return self._open_questions(self.index)

    def offer(self) -> Offer:
        """The reader's own grades always come before the models' verdict."""
        index, session = self.index, self._session
        assert index is not None
        reader, work = session.role.reader, session.entries[index].work
        series = self._series_of_visit(index)
        comment = work.value(reader, COMMENT)
        if session.work.form.diagnosis is None:
            return Offer(index, series, "", comment, is_fixed=self.can_amend, needs_conclusion=False)
        if self.can_amend:
            remark = "A series has arrived since you signed. To change the conclusion, amend it (Ctrl+Enter)."
            return Offer(index, series, work.value(reader, EYE_GRADE), comment, remark=remark, is_fixed=True)
        if grade := work.value(reader, EYE_GRADE):
            return Offer(index, series, grade, comment, remark="This is your grade for the eye.")
        if grade := gravest_grade((session.entries[member] for members in series for member in members), reader):
            return Offer(index, series, grade, comment, remark="This is the most urgent of your grades at this visit.")
        verdict, remark = self._verdict_to_accept(series)
        return Offer(index, series, verdict, comment, self._models() if verdict else "", remark)

    def sign(self, offer: Offer, conclusion: str, comment: str, on_signed: Callable[[], object]) -> None:
        if self._series_of_visit(offer.index) != offer.series:
            self._state.grader.failed.emit("A scan of this visit has just arrived. Look at it, and then sign.")
            return
        grader = self._state.grader

        def add_signature() -> None:
            if open_questions := self._open_questions(offer.index):  # the conclusion may have called for more
                grader.said.emit(open_questions)
            else:
                signature = json.dumps({"summary": conclusion or "signed"})
                grader.store([Edit(offer.index, SIGN_OFF, signature)], on_saved=on_signed)

        if offer.is_fixed:
            add_signature()
            return
        proposed_by = offer.proposed_by if conclusion == offer.conclusion else ""
        edits = [Edit(offer.index, EYE_GRADE, conclusion, proposed_by=proposed_by)] if conclusion else []
        grader.store([*edits, Edit(offer.index, COMMENT, comment.strip())], on_saved=add_signature)

    def toggle_key_slice(self) -> None:
        """Choose the slice on screen for the printed page, or take it off."""
        if shown := self._state.on_screen.scan:
            index, reading = shown
            if self.is_key_slice:
                self._state.grader.store([Edit(index, KEY_SLICE, "", reading)], "This slice is off the page.")
            else:
                self._state.grader.store([Edit(index, KEY_SLICE, "yes", reading)], "This slice goes on the page.")

    @property
    def is_key_slice(self) -> bool:
        session = self._session
        return self.index is not None and bool(session.entries[self.index].work.value(session.role.reader, KEY_SLICE))

    def status(self) -> str:
        """Say in a few words how the reader's signature on this visit stands."""
        index, session = self._state.on_screen.index, self._session
        if index is None:
            return ""
        work, reader = session.entries[index].work, session.role.reader
        signature = work.record(reader, SIGN_OFF)
        if signature and session.work.is_signed(index):
            return f"Signed by {signature.reader}, {local_time(signature)}"
        if session.work.is_locked(index, EYE_GRADE):
            return "A new series is not signed (Enter)"
        if work.value(reader, AMENDMENT):
            return "Being amended; sign it again"
        others = [record.reader for record in work.standing(SIGN_OFF) if record.reader != reader]
        return f"Not signed by you, but by {', '.join(others)}" if others else "This eye is not signed"

    def _open_questions(self, index: int) -> str:
        questions = self._session.work.unanswered(index)
        return f"Answer before you sign: {'; '.join(questions)}" if questions else ""

    def _series_of_visit(self, index: int) -> tuple[tuple[int, ...], ...]:
        """A blinded list does not know its visits, but a signature still covers a whole one."""
        visits = self._session.work.visits
        starts = visits.series_of_visit(index)
        return tuple(tuple(visits.members(start, Scope.SERIES)) for start in starts)

    def _verdict_to_accept(self, series: tuple[tuple[int, ...], ...]) -> tuple[str, str]:
        """Return the verdict if it is final and one of the readers' classes, and a remark on it."""
        session = self._session
        if session.role.blind:
            return "", "Choose your conclusion."
        if not self._have_models_finished({index for members in series for index in members}):
            return "", "The models have not finished with this visit. Choose your conclusion."
        verdict = session.entries[leading_scan(session.entries, series)].verdict
        if verdict is None or verdict.name not in self._state.vocabulary.keys:
            return "", "The models give none of these classes. Choose your conclusion."
        return verdict.name, f"This accepts the models' verdict: {verdict.headline}. {verdict.reason}."

    def _have_models_finished(self, indices: set[int]) -> bool:
        session = self._session
        if session.outlining and session.outlining.is_behind(indices):
            return False
        if any(session.entries[index].is_provisional for index in indices):
            return False
        return all(job.failure or session.answered[model] >= indices for model, job in session.jobs.items())

    def _models(self) -> str:
        session = self._session
        names = [session.cards[model].name for model, job in session.jobs.items() if not job.failure]
        return joined(*names, session.outlining and session.outlining.card.name, by=", ")
