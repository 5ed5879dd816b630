"""The status bar says how far finding, classifying and outlining have come, and offers Cancel or Resume."""

from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QSizePolicy, QWidget

from octreview.domain.prediction import ModelId
from octreview.gui.common.theme import ElidedLabel, link_button
from octreview.inference.job import PredictionJob
from octreview.models.pretrained import WeightsNeeded
from octreview.review.open_folder.session import Session
from octreview.scans.folder import FolderGone
from octreview.support.text import counted

LEAST_TEXT_WIDTH = 100


class ProgressStrip(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._drawn_outlined = 0
        self.text = ElidedLabel()
        self.text.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.text.setMinimumWidth(LEAST_TEXT_WIDTH)  # or a long line would make the window wider than the screen
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedSize(160, 10)
        self.button = link_button()
        self.button.clicked.connect(self.cancel_or_resume)
        self.text.setMinimumHeight(self.button.sizeHint().height())  # so that nothing moves when the button goes
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 0, 8, 0)
        for widget in (self.text, self.bar, self.button):
            layout.addWidget(widget)
        layout.addStretch()

    @property
    def is_behind(self) -> bool:
        """Tell whether more scans have been outlined than it says, which changes no entry."""
        return self._outlined() != self._drawn_outlined

    def cancel_or_resume(self) -> None:
        running = self._running()
        for job in self._session.all_jobs:
            if running:
                job.pause()
            else:
                job.resume()
        self.refresh()

    def refresh(self) -> None:
        session, total = self._session, len(self._session.entries)
        self._drawn_outlined = self._outlined()
        parts = [*self._progress_in_words(), *self._outlining_in_words(), *self._counts_in_words()]
        self.text.setText("  ·  ".join(parts))
        able_to_run = [model for model, job in session.jobs.items() if not isinstance(job.failure, WeightsNeeded)]
        answered = [len(session.answered[model]) for model in able_to_run]
        if session.outlining:
            answered.append(self._drawn_outlined)
        self.bar.setMaximum(max(1, total * len(answered)))
        self.bar.setValue(sum(answered))
        self.button.setText("Cancel" if self._running() else "Resume")
        for widget in (self.bar, self.button):
            widget.setVisible(session.finding or any(count < total for count in answered))

    def _outlined(self) -> int:
        return len(self._session.outlining.done) if self._session.outlining else 0

    def _has_scans_to_outline(self) -> bool:
        return self._session.outlining is not None and self._outlined() < len(self._session.entries)

    def _running(self) -> bool:
        outlining = self._session.outlining
        if outlining and not outlining.job.paused and self._has_scans_to_outline():
            return True
        return any(not job.paused and not self._is_done(model) for model, job in self._session.jobs.items())

    def _is_done(self, model: ModelId) -> bool:
        session = self._session
        return not session.finding and len(session.answered[model]) == len(session.entries)

    def _progress_in_words(self) -> list[str]:
        session, total = self._session, len(self._session.entries)
        if session.complete and session.cards:
            return [f"Classified {counted(total - len(session.unreadable), 'scan')}"]
        parts = [f"{card.name}: {self._state_of(model)}" for model, card in session.cards.items()]
        if session.finding:
            parts.insert(0, f"Finding scans: {total:,} so far")
        return parts

    def _state_of(self, model: ModelId) -> str:
        job = self._session.jobs[model]
        if self._is_done(model):
            return "done"
        if isinstance(job.failure, WeightsNeeded):
            return "needs a download"
        return self._how_far(job, len(self._session.answered[model]))

    def _outlining_in_words(self) -> list[str]:
        outlining = self._session.outlining
        if outlining is None or not self._has_scans_to_outline():
            return []
        return [f"Outlines: {self._how_far(outlining.job, self._outlined())}"]

    def _how_far(self, job: PredictionJob, count: int) -> str:
        how_far = f"{count:,} of {len(self._session.entries):,}"
        if job.paused:
            return f"stopped at {how_far}" if job.failure else f"cancelled at {how_far}"
        return how_far

    def _counts_in_words(self) -> list[str]:
        session = self._session
        counts = {
            "adjudicated" if session.role.adjudicating else "graded": session.work.graded,
            "unfamiliar": len(session.unfamiliar),
            "not of the macula": len(session.not_macula),
            "unreadable": len(session.unreadable),
        }
        folder_gone = {str(job.failure) for job in session.all_jobs if isinstance(job.failure, FolderGone)}
        return [*(f"{count:,} {what}" for what, count in counts.items() if count), *folder_gone]
