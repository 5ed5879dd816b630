"""This page shows the data audit, which reads every scan and so runs only when asked."""

from collections.abc import Callable

from octreview.analysis.audit import audit
from octreview.analysis.cohort import Cohort, Question
from octreview.domain.prediction import ModelId
from octreview.gui.analysis.page import TablesPage
from octreview.gui.common.long_task import LongTasks
from octreview.gui.common.theme import button, label, row
from octreview.reports.drill_down import DrillDownTable, audit_tables
from octreview.review.open_folder.session import Session
from octreview.review.project.circumstances import Selection
from octreview.support.parallel import Progress

PURPOSE = "Looks for copies, conflicting labels, patients in more than one subset, and probable label errors."
Controls = tuple[ModelId, str, bool, Selection]  # the model, the reference, whether unseen only, and the list


class AuditPage(TablesPage):
    def __init__(self, session: Session, tasks: LongTasks, question: Callable[[], Callable[[], Question]]) -> None:
        """`question` is the tab's method of that name."""
        super().__init__()
        self._session = session
        self._tasks = tasks
        self._question = question
        self._results: dict[Controls, list[DrillDownTable]] = {}
        self._controls: Controls | None = None  # as they are now
        self.start = button("Run the audit", self._run, primary=True)
        self.setFocusProxy(self.start)
        purpose = label(PURPOSE, "muted")
        self.column.insertLayout(0, row(self.start, purpose, stretched=purpose))

    def can_show(self, cohort: Cohort) -> bool:
        return True

    def computation(self) -> Callable[[Cohort], Controls]:
        return lambda cohort: _controls_of(cohort.question)

    def show_result(self, result: Controls) -> None:
        """An audit shows only under the model, the reference and the list that it was run for."""
        if result != self._controls:
            self._controls = result
            self.tables.show_tables(self._results.get(result, []))

    def _run(self) -> None:
        make_question = self._question()

        def compute(progress: Progress) -> tuple[Controls, list[DrillDownTable]]:
            question = make_question()
            found = audit(question, self._session.folder, self._session.cache, progress)
            return _controls_of(question), audit_tables(found)

        self._tasks.run("Audit", compute, lambda outcome: self._keep(*outcome), self)

    def _keep(self, controls: Controls, tables: list[DrillDownTable]) -> None:
        self._results[controls] = tables
        if controls == self._controls:
            self.tables.show_tables(tables)


def _controls_of(question: Question) -> Controls:
    return question.model, question.reference, question.unseen_only, question.selection
