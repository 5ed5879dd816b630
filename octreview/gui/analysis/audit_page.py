"""The data audit, which reads every scan and so runs only when asked."""

from collections.abc import Callable
from typing import Any

from octreview.analysis.audit import audit
from octreview.analysis.cohort import Cohort, Question
from octreview.gui.analysis.page import TablesPage
from octreview.gui.common.long_task import LongTasks
from octreview.gui.common.theme import button, label, row
from octreview.reports.drill_down import audit_tables
from octreview.review.session import Session

WHAT = "Looks for copies, conflicting labels, patients in more than one subset, and probable label errors."


class AuditPage(TablesPage):
    needs_reference = False

    def __init__(self, session: Session, tasks: LongTasks, question: Callable[[], Callable[[], Question]]) -> None:
        super().__init__()

        def run() -> None:
            asked = question()
            tasks.run(
                "Audit",
                lambda progress: audit_tables(audit(asked(), session.folder, session.cache, progress)),
                self.tables.show_tables,
                self,
            )

        self.start = button("Run the audit", run, primary=True)
        self.setFocusProxy(self.start)
        self.stack.insertLayout(0, row(self.start, what := label(WHAT, "muted"), stretched=what))

    def work(self) -> Callable[[Cohort], Any]:
        return lambda cohort: None

    def show_result(self, result: Any) -> None:
        """The audit stays as it was last run."""
