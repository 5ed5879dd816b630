"""The Analysis tab judges one model against one reference, on the scans that the list's filter keeps."""

import time
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, cast

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QCheckBox, QLabel, QMenu, QPushButton, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from octreview.analysis.cohort import LEFT_OUT_WAITING, Cohort, Question, Subset, gather
from octreview.domain.prediction import ModelId
from octreview.gui.analysis.audit_page import AuditPage
from octreview.gui.analysis.cell_table import keeps_sideways_key
from octreview.gui.analysis.confusion_page import ConfusionPage
from octreview.gui.analysis.curves_page import CurvesPage
from octreview.gui.analysis.errors.page import ErrorsPage
from octreview.gui.analysis.map_page import MapPage
from octreview.gui.analysis.page import Basis, Page
from octreview.gui.analysis.saving import ask_to_save
from octreview.gui.analysis.table_pages import ComparePage, ExpertsPage, FiguresPage
from octreview.gui.analysis.validation.page import ValidationPage
from octreview.gui.analysis.validation.running import RunningValidation
from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.common.theme import button, label, narrow_combo, row
from octreview.gui.common.workers import Workers
from octreview.reports.drill_down import grading_note, reference_name
from octreview.review.project.record import ADJUDICATED
from octreview.review.state.review_state import ReviewState
from octreview.support.text import counted, joined

# While scans are being classified, the tab pauses between computations so as to leave that most of the processor.
SHORTEST_PAUSE_S = 0.5
PAUSE_FACTOR = 4  # times as long as the last computation took


ERRORS, VALIDATION = "Errors", "Validation"


class Place(NamedTuple):
    page: str
    model: ModelId
    reference: str


class _PageBar(QTabBar):
    def event(self, event: QEvent) -> bool:
        return keeps_sideways_key(event) or super().event(event)


class _Computed(NamedTuple):
    page: Page
    cohort: Cohort
    result: Any  # None if the page cannot show that cohort
    seconds: float


class AnalysisTab(QWidget):
    opened = Signal(Subset)
    report_asked = Signal()
    validation_asked = Signal()
    labels_asked = Signal()
    mapping_asked = Signal(object)
    similar_asked = Signal()

    def __init__(self, state: ReviewState, layers: ShownLayers, workers: Workers, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = state.session
        self._choice = state.choice
        self._workers = workers
        self.cohort: Cohort | None = None
        self._left_out: list[Subset] = []
        self._page_wants_focus = True
        self._stale = True
        self._computing = False
        self._is_outdated = False  # whether the controls have changed under the computation
        self._paused_until = 0.0
        self._pages: dict[str, Page] = {}
        self._page_factories: dict[str, Callable[[], Page]] = {
            "Confusion": ConfusionPage,
            ERRORS: partial(self._make_errors_page, state, layers),
            "Figures": FiguresPage,
            VALIDATION: self._make_validation_page,
            "Curves": CurvesPage,
            "Experts": ExpertsPage,
            "Map": self._make_map_page,
            "Compare": partial(ComparePage, self._session.cards),
            "Audit": partial(AuditPage, self._session, workers.long, self.question),
        }
        self._make_widgets()
        self._lay_out()

        self.model.currentIndexChanged.connect(self._refresh_now)
        self.reference.currentIndexChanged.connect(self._refresh_now)
        self.unseen_only.toggled.connect(self._refresh_now)
        self.tabs.currentChanged.connect(self._refresh_now)
        self.running.restart_asked.connect(self._restart_validation)
        state.choice.changed.connect(self._refresh_now)
        state.reader_changed.connect(self._offer_references)
        self.basis.linkActivated.connect(self._open_left_out)
        self._save_menu.aboutToShow.connect(self._offer_pictures)
        self.tabs.tabBarClicked.connect(self._give_focus_to_page)
        for key, step in (("Ctrl+Tab", 1), ("Ctrl+PgDown", 1), ("Ctrl+Shift+Tab", -1), ("Ctrl+PgUp", -1)):
            QShortcut(QKeySequence(key), self).activated.connect(partial(self._turn_page, step))

    def _make_widgets(self) -> None:
        self.model = narrow_combo("Model", 16)
        for model, card in self._session.cards.items():
            self.model.addItem(card.name, model)
        self.reference = narrow_combo("Reference", 28)
        self._offer_references()
        self.unseen_only = QCheckBox()
        self.unseen_only.setChecked(True)
        self.save = QPushButton("Save a plot")
        self._save_menu = QMenu(self.save)
        self.save.setMenu(self._save_menu)
        self.add = QPushButton("Add a model")
        self.add_menu = QMenu(self.add)  # the window fills it
        self.add.setMenu(self.add_menu)
        self.report = button("Report…", self.ask_report)
        self.basis = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.tabs = _PageBar(expanding=False, drawBase=False)
        for name in self._page_factories:
            self.tabs.addTab(name)
        self.message = label(role="muted", centred=True)
        self._stack = QStackedWidget()
        self._stack.addWidget(self.message)
        self.running = RunningValidation()

    def _lay_out(self) -> None:
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 6, 8, 0)
        against = label("against", wrap=False)
        layout.addLayout(row(self.model, against, self.reference, None, self.add, self.save, self.report))
        layout.addWidget(self.unseen_only)
        layout.addWidget(self.basis)
        layout.addWidget(self.tabs)
        layout.addWidget(self._stack, 1)
        layout.addWidget(self.running)
        self.unseen_only.hide()

    def _make_errors_page(self, state: ReviewState, layers: ShownLayers) -> Page:
        page = ErrorsPage(state, layers, self._workers)
        page.labels_asked.connect(self.labels_asked)
        return page

    def _make_validation_page(self) -> Page:
        page = ValidationPage(self._session.folder, self._workers.other, self.running.task.progress)
        page.mapping_asked.connect(self.mapping_asked)
        return page

    def _make_map_page(self) -> Page:
        page = MapPage()
        page.similar_asked.connect(self.similar_asked)
        return page

    @property
    def page(self) -> Page:
        return self._page_named(self.place.page)

    @property
    def validation_page(self) -> ValidationPage:
        return cast(ValidationPage, self._page_named(VALIDATION))

    @property
    def errors_in_sight(self) -> ErrorsPage | None:
        page = self._stack.currentWidget()
        return page if isinstance(page, ErrorsPage) and page.isVisible() else None

    @property
    def place(self) -> Place:
        return Place(
            self.tabs.tabText(self.tabs.currentIndex()), self.model.currentData(), self.reference.currentData()
        )

    def _page_named(self, name: str) -> Page:
        """Each page is made when it is first needed, since plots take a while to build."""
        if name not in self._pages:
            page = self._page_factories[name]()
            page.opened.connect(self.opened)
            page.controls_changed.connect(self._refresh_now)
            self._pages[name] = page
            self._stack.addWidget(page)
        return self._pages[name]

    @property
    def up_to_date(self) -> bool:
        return not (self._stale or self._computing)

    def question(self) -> Callable[[], Question]:
        """Read the controls now, and return a function that makes the question from them.

        Filtering a large folder takes a while, so that function is for the background.
        """
        session = self._session
        everything = session.entries.copy()
        selection, keeps = self._choice.for_analysis()
        model = self.model.currentData()
        reference = self.reference.currentData()
        unseen_only = self.unseen_only.isChecked()

        def make_question() -> Question:
            listed = [entry for entry in everything if keeps(entry) and not entry.is_gone]
            return Question(
                everything, listed, session.cards, session.class_maps, model, reference, unseen_only, selection
            )

        return make_question

    def show_errors(self, model: ModelId, reference: str) -> None:
        """Judge this model against the labels, if `reference` is empty, or else against those grades."""
        self.go_to(Place(ERRORS, model, reference))
        cast(ErrorsPage, self.page).choose_pair(None)

    def show_page(self, name: str) -> None:
        self.tabs.setCurrentIndex(list(self._page_factories).index(name))
        self._give_focus_to_page()

    def go_to(self, place: Place) -> None:
        if self.reference.findData(place.reference) < 0:
            self.reference.addItem(reference_name(place.reference), place.reference)
        self.model.setCurrentIndex(max(0, self.model.findData(place.model)))
        self.reference.setCurrentIndex(self.reference.findData(place.reference))
        self.show_page(place.page)

    def ask_report(self) -> None:
        if self.isVisible() and self.place.page == VALIDATION:
            self.validation_asked.emit()
        else:
            self.report_asked.emit()

    def save_what_is_in_hand(self) -> None:
        if isinstance(page := self._pages.get(ERRORS), ErrorsPage):
            page.notes.save_note()

    def take_focus(self) -> None:
        self.refresh(changed=False)
        self._give_focus_to_page()

    def _give_focus_to_page(self) -> None:
        """The tab bar holds it until the page has been worked out."""
        self._page_wants_focus = True
        self.tabs.setFocus()
        if self._session.cards and self._stack.currentWidget() is self.page:
            QTimer.singleShot(0, self, self._pass_focus_on)

    def _pass_focus_on(self) -> None:
        page = self.page
        if self._page_wants_focus and page.isVisible():
            self._page_wants_focus = False
            if self.tabs.hasFocus() and (page.focusProxy() or page.focusPolicy() != Qt.FocusPolicy.NoFocus):
                page.setFocus()

    def _turn_page(self, step: int) -> None:
        self.show_page(self.tabs.tabText((self.tabs.currentIndex() + step) % self.tabs.count()))

    def refresh(self, changed: bool) -> None:
        """The workspace calls this on every tick. It computes only while the tab is in sight, off the GUI thread."""
        if not self._session.cards:  # a blinded folder stays on screen until it has opened again unblinded
            return
        if changed:
            self._stale = True
        is_paused = self.running.is_held or time.monotonic() < self._paused_until
        if not self._stale or not self.isVisible() or self._computing or is_paused:
            return
        self._stale = False
        self._computing = True
        self._is_outdated = False
        self._offer_new_readers()
        page = self.page
        make_question = self.question()
        compute_result = page.computation()
        if isinstance(page, ValidationPage):
            self.running.begin()

        def compute() -> _Computed:
            start = time.monotonic()
            cohort = gather(make_question())
            result = compute_result(cohort) if page.can_show(cohort) else None
            return _Computed(page, cohort, result, time.monotonic() - start)

        self._workers.analysis.run(compute, self._on_computed, self._on_failure, self)

    def _restart_validation(self) -> None:
        self._refresh_now()
        self._give_focus_to_page()

    def _refresh_now(self) -> None:
        self._is_outdated = self._computing
        self.running.dismiss()
        self._paused_until = 0
        if self.isVisible() and self._stack.currentWidget() is not self.page:
            self._show_message("Working it out…")
        self.refresh(changed=True)

    def _offer_references(self) -> None:
        chosen = self.reference.currentData()
        with QSignalBlocker(self.reference):
            self.reference.clear()
            self.reference.addItem(reference_name(""), "")
            if reader := self._session.role.reader:
                self.reference.addItem("my grades", reader)
            self.reference.addItem(reference_name(ADJUDICATED), ADJUDICATED)
            self._offer_new_readers()
            self.reference.setCurrentIndex(max(0, self.reference.findData(chosen)))
        self._stale = True

    def _offer_new_readers(self) -> None:
        references = self._session.work.references
        for reference in references:
            if self.reference.findData(reference) < 0:
                self.reference.addItem(reference_name(reference, references), reference)

    def _on_computed(self, computed: _Computed) -> None:
        self._computing = False
        self._paused_until = 0
        self.running.end()
        if self._is_outdated:
            return
        self.cohort = computed.cohort
        self._show_basis(computed.cohort, computed.page.basis(computed.cohort, computed.result))
        if not self._session.complete:
            self._paused_until = time.monotonic() + max(SHORTEST_PAUSE_S, PAUSE_FACTOR * computed.seconds)
        if computed.page.can_show(computed.cohort):
            self._show_page(computed.page, computed.result)
        else:
            self._show_message(_why_nothing_shows(computed.cohort))
            self.save.setEnabled(False)

    def _on_failure(self, message: str) -> None:
        self._computing = False
        self.running.end()
        self._show_message(message)

    def _show_basis(self, cohort: Cohort, basis: Basis) -> None:
        """Say which scans the figures rest on, with a link to each kind that is left out."""
        seen = counted(basis.seen, "scan")
        self.unseen_only.setText(f"Leave out the {seen} of patients that {basis.learner} learned from")
        self.unseen_only.setVisible(basis.seen > 0)
        scored = f"{escape(cohort.question.filter)}: {counted(basis.scored, 'scan')} scored."
        self._left_out = [Subset(f"Left out: {reason}", entries) for reason, entries in basis.left_out.items()]
        links = [
            f"<a href='{index}'>{len(entries):,} {escape(str(reason))}</a>"
            for index, (reason, entries) in enumerate(basis.left_out.items())
        ]
        left_out = f"Left out: {'; '.join(links)}." if links else ""
        self.basis.setText(joined(scored, left_out, grading_note(cohort)))

    def _show_page(self, page: Page, result: Any) -> None:
        self._stack.setCurrentWidget(page)
        page.show_result(result)
        self.save.setEnabled(bool(page.pictures()))
        self._pass_focus_on()

    def _show_message(self, text: str) -> None:
        self.message.setText(text)
        self._stack.setCurrentWidget(self.message)

    def _open_left_out(self, link: str) -> None:
        self.opened.emit(self._left_out[int(link)])

    def _offer_pictures(self) -> None:
        self._save_menu.clear()
        for name, widget in self.page.pictures().items():
            self._save_menu.addAction(f"{name}…", partial(ask_to_save, widget, Path.home() / name, self._workers.other))


def _why_nothing_shows(cohort: Cohort) -> str:
    if cohort.seen and LEFT_OUT_WAITING in cohort.left_out:
        return "The model learned from the patients that it has classified so far. The others are still to come."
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
