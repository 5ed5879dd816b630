"""This page shows the data audit, which reads every scan and so runs only when asked."""

from collections.abc import Callable

from octreview.analysis.audit import audit
from octreview.analysis.cohort import Cohort, Question
from octreview.gui.analysis.page import TablesPage
from octreview.gui.common.long_task import LongTasks
from octreview.gui.common.theme import button, label, row
from octreview.reports.drill_down import DrillDownTable, audit_tables
from octreview.review.open_folder.session import Session
from octreview.support.parallel import Progress

PURPOSE = "Looks for copies, conflicting labels, patients in more than one subset, and probable label errors."


class AuditPage(TablesPage):
    def __init__(self, session: Session, tasks: LongTasks, question: Callable[[], Callable[[], Question]]) -> None:
        """`question` is the tab's method of that name."""
        super().__init__()
        self._session = session
        self._tasks = tasks
        self._question = question
        self.start = button("Run the audit", self._run, primary=True)
        self.setFocusProxy(self.start)
        purpose = label(PURPOSE, "muted")
        self.column.insertLayout(0, row(self.start, purpose, stretched=purpose))

    def can_show(self, cohort: Cohort) -> bool:
        return True

    def computation(self) -> Callable[[Cohort], None]:
        return lambda cohort: None

    def show_result(self, result: None) -> None:
        """The audit stays as it was last run."""

    def _run(self) -> None:
        make_question = self._question()

        def compute(progress: Progress) -> list[DrillDownTable]:
            return audit_tables(audit(make_question(), self._session.folder, self._session.cache, progress))

        self._tasks.run("Audit", compute, self.tables.show_tables, self)
