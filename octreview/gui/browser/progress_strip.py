"""How far finding and classifying have come, with Cancel and Resume."""

from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from octreview.gui.common.theme import label, link_button
from octreview.models.pretrained import WeightsNeeded
from octreview.reports.figures import counted
from octreview.review.session import Session
from octreview.scans.folder import FolderGone


class ProgressStrip(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.text = label(wrap=False)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedSize(160, 10)
        self.button = link_button()
        self.button.clicked.connect(self.cancel_or_resume)
        self.text.setMinimumHeight(self.button.sizeHint().height())  # so that nothing moves when the button goes
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 4, 8, 0)
        for widget in (self.text, self.bar, self.button):
            layout.addWidget(widget)
        layout.addStretch()

    def cancel_or_resume(self) -> None:
        running = self._running()
        for job in self._session.jobs:
            if running:
                job.pause()
            else:
                job.resume()
        self.refresh()

    def _running(self) -> bool:
        session = self._session
        return any(
            not job.paused and (session.finding or len(answered) < len(session.entries))
            for job, answered in zip(session.jobs, session.answered, strict=True)
        )

    def refresh(self) -> None:
        session, total = self._session, len(self._session.entries)
        parts = [f"Finding scans: {total:,} so far"] if session.finding else []
        for card, job, answered in zip(session.cards, session.jobs, session.answered, strict=True):
            if not session.finding and len(answered) == total:
                state = "done"
            elif isinstance(job.failure, WeightsNeeded):
                state = "needs a download"
            elif job.paused:
                state = f"{'stopped' if job.failure else 'cancelled'} at {len(answered):,} of {total:,}"
            else:
                state = f"{len(answered):,} of {total:,}"
            parts.append(f"{card.name}: {state}")
        if session.complete:
            parts = [f"Classified {counted(total - len(session.unreadable), 'scan')}"] * bool(session.cards)
        if session.graded:
            parts.append(f"{session.graded:,} {'adjudicated' if session.role.adjudicating else 'graded'}")
        if session.unfamiliar:
            parts.append(f"{len(session.unfamiliar):,} unfamiliar")
        if session.unreadable:
            parts.append(f"{len(session.unreadable):,} unreadable")
        parts += {str(job.failure) for job in session.jobs if isinstance(job.failure, FolderGone)}
        self.text.setText("  ·  ".join(parts))
        able = [
            answered
            for job, answered in zip(session.jobs, session.answered, strict=True)
            if not isinstance(job.failure, WeightsNeeded)
        ]
        self.bar.setMaximum(max(1, total * len(able)))
        self.bar.setValue(sum(map(len, able)))
        self.button.setText("Cancel" if self._running() else "Resume")
        for widget in (self.bar, self.button):
            widget.setVisible(session.finding or any(len(answered) < total for answered in able))
