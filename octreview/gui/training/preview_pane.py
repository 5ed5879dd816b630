"""The dialog's right side: what Start would do, or why it cannot."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QPushButton, QScrollArea, QVBoxLayout, QWidget

from octreview.gui.common.page_dialog import html_table
from octreview.gui.common.theme import label
from octreview.gui.training.schedule_picture import SchedulePicture
from octreview.reports.figures import PATIENTS_MAY_OVERLAP, counted, joined, subset_table
from octreview.training.runs.preview import Preview

SAMPLERS = {
    "mcsp": "Each stage trains on one block of each class; an outlined block is a repeat. Numbers are scans.",
    "shuffled stages": "MCSP's stages, in a new order each cycle; an outlined block is a repeat. Numbers are scans.",
    "random mixing": "No blocks: each cycle mixes as many scans of each class as these MCSP stages would present.",
    "full data": "Plain passes over all training scans, with as many updates as these MCSP stages would take.",
    "balanced": "Each class is drawn with the same chance, with as many updates as these MCSP stages would take.",
}


class PreviewPane(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.message, self.problem, self.warning = label(role="muted"), label(role="warning"), label(role="warning")
        self.by_scan = QCheckBox("Split by scan, and accept that patients may overlap")
        self.choose_table = QPushButton("Choose a table of file and &patient…", autoDefault=False)
        self.scans, self.remarks = label(role="heading"), label(role="muted")
        self.table = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.updates, self.sampler, self.picture = label(role="heading"), label(role="muted"), SchedulePicture()
        self.downloads = label()
        self._figures = (self.scans, self.table, self.remarks, self.warning, self.updates, self.picture, self.sampler)
        self.setWidget(page := QWidget())
        layout = QVBoxLayout(page)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(8)
        for part in (self.problem, self.choose_table, self.by_scan, *self._figures, self.downloads, self.message):
            layout.addWidget(part)
        layout.addStretch()
        self.show_problem("")

    def show_problem(self, problem: str, patients_unknown: bool = False) -> None:
        for part in (*self._figures, self.downloads):
            part.hide()
        _say(self.problem, problem)
        _say(self.message, "")
        self.choose_table.setVisible(patients_unknown)
        self.by_scan.setVisible(patients_unknown or self.by_scan.isChecked())

    def show_message(self, text: str) -> None:
        _say(self.message, text)

    def show_preview(self, preview: Preview) -> None:
        self.show_problem("")
        first = preview.first
        patients = {scan.patient for scan in first.data.scans}
        whose = "" if "" in patients else f" of {counted(len(patients), 'patient')}"
        _say(self.scans, f"{counted(len(first.data.scans), 'scan')}{whose}")
        _say(self.table, html_table(subset_table(first.parts[0].describe(first.data))))
        remarks = (
            "The class columns count scans.",
            len(first.parts) > 1 and f"The table is the first of {len(first.parts)} folds. No model is kept.",
            not preview.patients_may_overlap and "No patient and no identical file is in two subsets.",
            preview.left_out and f"Left out: {counted(preview.left_out, 'scan')} with no label or unreadable.",
            first.withheld and f"Moved to training: {counted(first.withheld, 'test scan')} that the first model knows.",
        )
        _say(self.remarks, joined(*remarks))
        _say(
            self.warning,
            joined(preview.patients_may_overlap and PATIENTS_MAY_OVERLAP, *first.cautions, *preview.warnings),
        )
        total = sum(plan.total_updates for each in preview.runs.values() for plan in each.plans)
        budget = f"{counted(len(preview.runs), 'run')}. " * (len(preview.runs) > 1)
        if first.plans:
            plan = first.plans[0]
            budget += (
                f"{counted(plan.total_updates, 'update')} of {plan.batch_size} scans in {counted(plan.cycles, 'cycle')}"
            )
            budget += f"; {total:,} in all" * (total > plan.total_updates)
            self.picture.show_plan(plan, first.data.classes)
            self.picture.show()
            passes = f" Each stage is repeated {plan.epochs} times a cycle." * (plan.epochs > 1)
            _say(self.sampler, SAMPLERS[first.recipe.schedule.sampler] + passes)
        else:
            budget += "The backbone stays frozen, so there are no MCSP updates"
        _say(self.updates, budget)
        if preview.downloads:
            names = ", ".join(preview.downloads)
            _say(self.downloads, f"Start downloads ImageNet weights ({names}) from huggingface.co. No scan is sent.")


def _say(widget: QLabel, text: str) -> None:
    widget.setText(text)
    widget.setVisible(bool(text))
