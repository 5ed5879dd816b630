"""The Analysis tab: one model against one reference, on the scans that the list's filter keeps."""

import time
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QLabel, QMenu, QPushButton, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from octreview.analysis.cohort import Cohort, Question, Subset, gather
from octreview.gui.analysis.audit_page import AuditPage
from octreview.gui.analysis.confusion_page import ConfusionPage
from octreview.gui.analysis.curves_page import CurvesPage
from octreview.gui.analysis.map_page import MapPage
from octreview.gui.analysis.page import Page
from octreview.gui.analysis.saving import ask_to_save
from octreview.gui.analysis.table_pages import ComparePage, ExpertsPage, FiguresPage
from octreview.gui.common.theme import button, label, narrow_combo, row
from octreview.gui.common.workers import Workers
from octreview.reports.drill_down import grading_note, reference_name
from octreview.reports.figures import counted, joined
from octreview.review.project.circumstances import selection_in_words
from octreview.review.project.record import ADJUDICATED
from octreview.review.state.review_state import ReviewState

LEAST_REST_S = 0.5
REST = 4  # times as long as the last count took, so that classifying keeps most of the processor


class AnalysisTab(QWidget):
    opened = Signal(Subset)
    report_asked = Signal()
    similar_asked = Signal()

    def __init__(self, state: ReviewState, workers: Workers) -> None:
        super().__init__()
        session = state.session
        self._session, self._choice, self._workers = session, state.choice, workers
        self.cohort: Cohort | None = None
        self._stale, self._counting, self._due = True, False, 0.0
        self.model, self.reference = narrow_combo("Model", 16), narrow_combo("Reference", 19)
        for model, card in session.cards.items():
            self.model.addItem(card.name, model)
        self._offer_references()
        self.unseen_only = QCheckBox()
        self.unseen_only.setChecked(True)
        self.save, self.report = QPushButton("Save a plot"), button("Report…", self.report_asked.emit)
        self.save.setMenu(menu := QMenu(self.save))
        self.basis = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.message = label(role="muted", centred=True)
        makers: dict[str, Callable[[], Page]] = {
            "Confusion": ConfusionPage,
            "Figures": FiguresPage,
            "Curves": CurvesPage,
            "Experts": ExpertsPage,
            "Map": MapPage,
            "Compare": partial(ComparePage, session.cards),
            "Audit": partial(AuditPage, session, workers.long, self.question),
        }
        self._makers, self._pages = makers, dict[str, Page]()
        self.tabs, self._stack = QTabBar(expanding=False, drawBase=False), QStackedWidget()
        for name in makers:
            self.tabs.addTab(name)
        self._stack.addWidget(self.message)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 6, 8, 0)
        layout.addLayout(row(self.model, label("against", wrap=False), self.reference, None, self.save, self.report))
        for part in (self.unseen_only, self.basis, self.tabs, self._stack):
            layout.addWidget(part, int(part is self._stack))
        self.unseen_only.hide()

        for changed in (self.model.currentIndexChanged, self.reference.currentIndexChanged, self.unseen_only.toggled):
            changed.connect(self._ask_again)
        self.tabs.currentChanged.connect(self._ask_again)
        state.choice.changed.connect(self._ask_again)
        state.reader_changed.connect(self._offer_references)
        self.basis.linkActivated.connect(self._open_left_out)
        menu.aboutToShow.connect(self._offer_pictures)

    @property
    def page(self) -> Any:
        """Made when it is first shown, since plots take a while to build."""
        name = self.tabs.tabText(self.tabs.currentIndex())
        if name not in self._pages:
            page = self._pages[name] = self._makers[name]()
            page.opened.connect(self.opened)
            page.asked.connect(self._ask_again)
            if isinstance(page, MapPage):
                page.similar_asked.connect(self.similar_asked)
            self._stack.addWidget(page)
        return self._pages[name]

    @property
    def up_to_date(self) -> bool:
        return not (self._stale or self._counting)

    def question(self) -> Callable[[], Question]:
        """As the controls stand now. Filtering a large folder takes a while, so that is left for the background."""
        session, everything = self._session, self._session.entries.copy()
        selection, keeps = self._choice.for_analysis()
        model, reference = self.model.currentData(), self.reference.currentData()
        unseen_only = self.unseen_only.isChecked()

        def ask() -> Question:
            listed = list(filter(keeps, everything))
            words = selection_in_words(selection)
            return Question(everything, listed, session.cards, session.class_maps, model, reference, unseen_only, words)

        return ask

    def take_focus(self) -> None:
        self.refresh(changed=False)
        page = self.page
        (page if page.isVisible() and page.focusProxy() else self.tabs).setFocus()

    def refresh(self, changed: bool) -> None:
        """Called on every tick. Counts only while in sight, and off the GUI thread."""
        self._stale |= changed
        if not (self._stale and self.isVisible()) or self._counting or time.monotonic() < self._due:
            return
        self._stale, self._counting = False, True
        for reader in sorted(self._session.work.readers):
            if self.reference.findData(reader) < 0:
                self.reference.addItem(reference_name(reader), reader)
        page, question = self.page, self.question()
        work, needs_reference = page.work(), page.needs_reference

        def count() -> tuple[Cohort, Any, float]:
            start, cohort = time.monotonic(), gather(question())
            result = work(cohort) if _has_enough(cohort, needs_reference) else None
            return cohort, result, time.monotonic() - start

        self._workers.analysis.run(count, partial(self._show, page), self._show_failure, self)

    def _offer_references(self) -> None:
        with QSignalBlocker(self.reference):
            self.reference.clear()
            self.reference.addItem(reference_name(""), "")
            if reader := self._session.role.reader:
                self.reference.addItem("my grades", reader)
            self.reference.addItem(reference_name(ADJUDICATED), ADJUDICATED)
        self._stale = True

    def _ask_again(self) -> None:
        self._due = 0
        if self.isVisible() and self._stack.currentWidget() is not self.page:
            self._say("Working it out…")
        self.refresh(changed=True)

    def _show(self, page: Page, outcome: tuple[Cohort, Any, float]) -> None:
        cohort, result, seconds = outcome
        self.cohort, self._counting = cohort, False
        self._due = (
            0
            if self._session.complete or page is not self.page
            else time.monotonic() + max(LEAST_REST_S, REST * seconds)
        )
        question = cohort.question
        self.unseen_only.setText(
            f"Leave out the {counted(cohort.seen, 'scan')} of patients that the model learned from"
        )
        self.unseen_only.setVisible(cohort.seen > 0)
        links = (
            f"<a href='{at}'>{len(own):,} {escape(why)}</a>" for at, (why, own) in enumerate(cohort.left_out.items())
        )
        scored = f"{escape(question.filter)}: {counted(len(cohort.entries), 'scan')} scored."
        self.basis.setText(joined(scored, cohort.left_out and f"Left out: {'; '.join(links)}.", grading_note(cohort)))
        if page is not self.page:
            return
        if _has_enough(cohort, page.needs_reference) or isinstance(page, AuditPage):
            first_sight = self._stack.currentWidget() is not page
            self._stack.setCurrentWidget(page)
            page.show_result(result)
            if first_sight and self.tabs.hasFocus() and isinstance(page, ConfusionPage) and len(self._pages) == 1:
                page.setFocus()
        else:
            self._say(_why_nothing(cohort))
        self.save.setEnabled(self._stack.currentWidget() is page and bool(page.pictures()))

    def _show_failure(self, message: str) -> None:
        self._counting = False
        self._say(message)

    def _say(self, text: str) -> None:
        self.message.setText(text)
        self._stack.setCurrentWidget(self.message)

    def _open_left_out(self, link: str) -> None:
        if self.cohort:
            why, entries = list(self.cohort.left_out.items())[int(link)]
            self.opened.emit(Subset(f"Left out: {why}", entries))

    def _offer_pictures(self) -> None:
        self.save.menu().clear()
        for name, widget in self.page.pictures().items():
            self.save.menu().addAction(
                f"{name}…", partial(ask_to_save, widget, Path.home() / name, self._workers.other)
            )


def _has_enough(cohort: Cohort, needs_reference: bool) -> bool:
    return bool(cohort.entries if needs_reference else cohort.classified)


def _why_nothing(cohort: Cohort) -> str:
    if cohort.seen:
        return "The model learned from all of these patients. Clear the box above to count their scans."
    if not cohort.classified:
        return "No scan in the list has been classified yet."
    if cohort.question.reference:
        return "Nothing to compare yet. Grade some scans in the Review tab."
    return (
        "No classified scan has a label that the model knows. Map the labels in File > About this folder, "
        'or grade some scans and choose "my grades" above.'
    )
