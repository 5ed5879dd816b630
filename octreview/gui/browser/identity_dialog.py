"""In this dialog the reader sets or corrects the patient, the eye and the date of some scans."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from octreview.domain.scan import Laterality, Scan
from octreview.errors import UserError
from octreview.gui.common.theme import label
from octreview.review.open_folder.identity_choices import Reach, checked_date
from octreview.review.open_folder.session import Session
from octreview.review.project.record import Kind
from octreview.scans.corrections import Identity
from octreview.support.text import counted, listed

TITLE = "Patient, eye and date"
ABOUT = "This is kept in the project, with your name. The files stay as they are."
SIGNED = "A visit among these scans is signed by {}. Whoever signed it must first amend it, with Ctrl+Enter."
SEVERAL = "Several; left as they are"
EYES = {Laterality.UNKNOWN: "Unknown", Laterality.RIGHT: "Right (OD)", Laterality.LEFT: "Left (OS)"}
LONGEST_ID = 64  # as in DICOM


class IdentityDialog(QDialog):
    stated = Signal(object, object)  # the scans, and their `Identity` or None to go by the files again

    def __init__(self, parent: QWidget, session: Session, reaches: Sequence[Reach]) -> None:
        super().__init__(parent)
        self._session, self._reaches = session, reaches
        self._shown = Identity()
        self.setWindowTitle(TITLE)
        self.reach = QComboBox()
        self.reach.addItems([reach.name for reach in reaches])
        self.patient = QLineEdit(maxLength=LONGEST_ID)
        self.eye = QComboBox()
        self.date = QLineEdit()
        self.joins = label(role="muted")
        self.problem = label(role="warning")
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel)
        self.take_back = self.buttons.addButton("Go by the &files again", QDialogButtonBox.ButtonRole.ResetRole)
        self._lay_out()
        self.reach.currentIndexChanged.connect(self._show_scans)
        self.patient.textChanged.connect(self._show_whom_it_joins)
        self.buttons.accepted.connect(self._save)
        self.buttons.rejected.connect(self.reject)
        self.take_back.clicked.connect(lambda: self._state(None))
        self._show_scans()
        self.patient.setFocus()
        self.patient.selectAll()

    def _lay_out(self) -> None:
        form = QFormLayout(self)
        form.addRow("F&or", self.reach)
        form.addRow("&Patient", self.patient)
        form.addRow("", self.joins)
        form.addRow("&Eye", self.eye)
        form.addRow("&Date", self.date)
        for line in (label(ABOUT, "muted"), self.problem, self.buttons):
            form.addRow(line)
        self.setMinimumWidth(60 * self.fontMetrics().averageCharWidth())

    @property
    def _indices(self) -> list[int]:
        return self._reaches[self.reach.currentIndex()].indices

    @property
    def _scans(self) -> list[Scan]:
        return [self._session.entries[index].scan for index in self._indices]

    def _show_scans(self) -> None:
        """What the reader has typed stays when they choose other scans."""
        scans, before = self._scans, self._shown
        eye_was_chosen = self.eye.currentData() != before.eye
        eye = self.eye.currentData() if eye_was_chosen else _common({scan.eye.value for scan in scans})
        self._shown = Identity(
            _common({scan.patient for scan in scans}),
            _common({scan.eye.value for scan in scans}),
            _common({scan.iso_date for scan in scans}),
        )
        _offer(self.patient, self._shown.patient, "Unknown")
        _offer(self.date, self._shown.date, "Unknown, or such as 2026-03-14")
        self.eye.clear()
        if self._shown.eye is None:
            self.eye.addItem(SEVERAL, None)
        for side, words in EYES.items():
            self.eye.addItem(words, side.value)
        self.eye.setCurrentIndex(max(0, self.eye.findData(eye)))
        restated = self._session.folder.restated
        self.take_back.setEnabled(any((scan.path, scan.frame) in restated for scan in scans))
        signers = self._signers()
        self.problem.setText(SIGNED.format(listed(signers)) if signers else "")
        self._show_whom_it_joins()

    def _show_whom_it_joins(self) -> None:
        """A slip of one digit would otherwise put these scans in someone else's record unnoticed."""
        patient = self.patient.text().strip()
        others = set(self._session.groups.of_patient(patient)).difference(self._indices)
        if not patient or patient == self._shown.patient:
            self.joins.clear()
        elif others:
            self.joins.setText(f"This patient already has {counted(len(others), 'other scan')} here.")
        else:
            self.joins.setText("This is a new patient in this folder.")

    def _signers(self) -> list[str]:
        """A signature is for one patient's visit, so nobody may move it to another."""
        works = (self._session.entries[index].work for index in self._indices)
        return sorted({record.reader for work in works for record in work.of_kind(Kind.SIGN_OFF)})

    def _save(self) -> None:
        shown, date = self._shown, _changed(self.date.text().strip(), self._shown.date)
        try:
            date = checked_date(date) if date else date
        except UserError as error:
            self.problem.setText(str(error))
            self.date.setFocus()
            return
        eye = self.eye.currentData()
        identity = Identity(
            _changed(self.patient.text().strip(), shown.patient), None if eye == shown.eye else eye, date
        )
        if identity == Identity():
            self.reject()
        else:
            self._state(identity)

    def _state(self, identity: Identity | None) -> None:
        if not self._signers():
            self.stated.emit(self._scans, identity)
            self.accept()


def _common(values: set[str]) -> str | None:
    return next(iter(values)) if len(values) == 1 else None


def _offer(line: QLineEdit, common: str | None, if_unknown: str) -> None:
    line.setPlaceholderText(SEVERAL if common is None else if_unknown)
    if not line.isModified():
        line.setText(common or "")


def _changed(text: str, shown: str | None) -> str | None:
    return None if text == (shown or "") else text
