"""The dialog's right side shows what Start would do, or why it cannot."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QPushButton, QScrollArea, QVBoxLayout, QWidget

from octreview.gui.common.background import Background
from octreview.gui.common.page_dialog import html_table
from octreview.gui.common.theme import label
from octreview.gui.training.augmentation_view import AugmentationView
from octreview.gui.training.schedule_picture import SchedulePicture
from octreview.reports.figures import PATIENTS_MAY_OVERLAP, subset_table
from octreview.support.text import counted
from octreview.training.data.mcsp import Plan
from octreview.training.data.preparation import Prepared
from octreview.training.data.split import count_patients
from octreview.training.runs.preview import Preview

SAMPLERS = {
    "mcsp": "Each stage trains on one block of each class; an outlined block is a repeat. Numbers are scans.",
    "shuffled stages": "MCSP's stages, in a new order each cycle; an outlined block is a repeat. Numbers are scans.",
    "random mixing": "No blocks: each cycle mixes as many scans of each class as these MCSP stages would present.",
    "full data": "Plain passes over all training scans, with as many updates as these MCSP stages would take.",
    "balanced": "Each class is drawn with the same chance, with as many updates as these MCSP stages would take.",
}
SEGMENTER_COLUMNS = (
    "The columns count scans by the most that is known of them. A NORMAL scan counts as free of lesions. "
    "Whatever is not outlined, the network outlines for itself before each cycle."
)


class PreviewPane(QScrollArea):
    def __init__(self, background: Background) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.message = label(role="muted")
        self.problem = label(role="warning")
        self.warning = label(role="warning")
        self.by_scan = QCheckBox("Split by scan, and accept that patients may overlap")
        self.choose_table = QPushButton("Choose a table of file and &patient…", autoDefault=False)
        self.scans = label(role="heading")
        self.remarks = label(role="muted")
        self.table = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.updates = label(role="heading")
        self.sampler = label(role="muted")
        self.picture = SchedulePicture()
        self.downloads = label()
        self.augmentation = AugmentationView(background)
        split = (self.scans, self.table, self.remarks, self.warning)
        self._figures = (*split, self.augmentation, self.updates, self.picture, self.sampler)
        page = QWidget()
        self.setWidget(page)
        layout = QVBoxLayout(page)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(8)
        for widget in (self.problem, self.choose_table, self.by_scan, *self._figures, self.downloads, self.message):
            layout.addWidget(widget)
        layout.addStretch()
        self.show_problem("")

    def show_problem(self, problem: str, patients_unknown: bool = False) -> None:
        self.augmentation.show_run(None)
        self._clear(problem, patients_unknown)

    def _clear(self, problem: str, patients_unknown: bool) -> None:
        for widget in (*self._figures, self.downloads):
            widget.hide()
        _show_text(self.problem, problem)
        _show_text(self.message, "")
        self.choose_table.setVisible(patients_unknown)
        self.by_scan.setVisible(patients_unknown or self.by_scan.isChecked())

    def show_message(self, text: str) -> None:
        _show_text(self.message, text)

    def show_preview(self, preview: Preview) -> None:
        self._clear("", patients_unknown=False)
        first = preview.first
        self.augmentation.show_run(first)
        self.augmentation.show()
        size = counted(len(first.data.scans), "scan")
        if patients := count_patients(first.data.scans):
            size += f" of {counted(patients, 'patient')}"
        _show_text(self.scans, size)
        _show_text(self.table, html_table(subset_table(first.parts[0].describe(first.data))))
        _show_text(self.remarks, _remarks(preview))
        _show_text(self.warning, _warnings(preview))
        _show_text(self.updates, _budget(preview))
        if first.plans:
            self._show_plan(first.plans[0], first)
        if preview.downloads:
            names = ", ".join(preview.downloads)
            _show_text(
                self.downloads, f"Start downloads ImageNet weights ({names}) from huggingface.co. No scan is sent."
            )

    def _show_plan(self, plan: Plan, prepared: Prepared) -> None:
        self.picture.show_blocks(plan.block_sizes(prepared.data.labelled_classes))
        self.picture.show()
        explanation = SAMPLERS[prepared.recipe.schedule.sampler]
        if plan.epochs > 1:
            explanation += f" Each stage is repeated {plan.epochs} times a cycle."
        _show_text(self.sampler, explanation)


def _remarks(preview: Preview) -> str:
    first = preview.first
    sentences = [SEGMENTER_COLUMNS if first.recipe.is_segmenter else "The class columns count scans."]
    if len(first.parts) > 1:
        sentences.append(f"The table is the first of {len(first.parts)} folds. No model is kept.")
    if not preview.patients_may_overlap:
        sentences.append("No patient and no copy of a scan is in two subsets.")
    if preview.left_out:
        sentences.append(f"Left out: {counted(preview.left_out, 'scan')} with no label or unreadable.")
    if first.withheld:
        sentences.append(f"Moved to training: {counted(first.withheld, 'test scan')} that the first model knows.")
    return " ".join(sentences)


def _warnings(preview: Preview) -> str:
    sentences = [*preview.first.cautions, *preview.warnings]
    if preview.patients_may_overlap:
        sentences.insert(0, PATIENTS_MAY_OVERLAP)
    return " ".join(sentences)


def _budget(preview: Preview) -> str:
    text = f"{len(preview.runs):,} runs. " if len(preview.runs) > 1 else ""
    if preview.first.recipe.is_segmenter:
        schedule = preview.first.recipe.schedule
        updates = counted(schedule.min_updates, "update")
        return f"{updates} of {schedule.batch_size} scans in {counted(schedule.cycles, 'cycle')}"
    if not preview.first.plans:
        return text + "The backbone stays frozen, so there are no MCSP updates"
    first = preview.first.plans[0]
    text += f"{counted(first.total_updates, 'update')} of {first.batch_size} scans in {counted(first.cycles, 'cycle')}"
    total = sum(plan.total_updates for prepared in preview.runs.values() for plan in prepared.plans)
    if total > first.total_updates:
        text += f"; {total:,} in all"
    return text


def _show_text(widget: QLabel, text: str) -> None:
    widget.setText(text)
    widget.setVisible(bool(text))
