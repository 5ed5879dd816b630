"""In this dialog a reader enters, changes or removes an eye's visual acuity or injection for one day."""

import datetime
from collections.abc import Sequence

from PySide6.QtCore import QDate, Signal
from PySide6.QtWidgets import QComboBox, QDateEdit, QDialog, QFormLayout, QListWidget, QVBoxLayout, QWidget

from octreview.errors import UserError
from octreview.gui.common.theme import WARNING, button, label, row
from octreview.review.follow_up.acuity import EXAMPLES
from octreview.review.follow_up.care import DRUGS, CareEvent
from octreview.review.project.record import Kind

WIDTH_IN_DIGITS = 56
LISTED_ROWS = 6


class CareDialog(QDialog):
    entered = Signal(object)  # a `CareEvent`

    def __init__(self, parent: QWidget, eye: str, kind: Kind, events: Sequence[CareEvent], date: datetime.date) -> None:
        super().__init__(parent)
        is_acuity = kind == Kind.ACUITY
        self.setWindowTitle("Visual acuity" if is_acuity else "Injection")
        self._kind = kind
        self._events = {event.date: event for event in reversed(events)}
        self.date = QDateEdit(QDate(date.year, date.month, date.day))
        self.date.setCalendarPopup(True)
        self.date.setDisplayFormat("yyyy-MM-dd")
        self.text = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        if not is_acuity:  # the drug of last time is the likeliest
            self.text.addItems(list(dict.fromkeys([*(event.text for event in self._events.values()), *DRUGS])))
            self.text.setCurrentIndex(0 if events else -1)
        self.problem = label(f"Such as {EXAMPLES}." if is_acuity else " ", "muted")
        self.earlier = QListWidget()
        self.earlier.setAccessibleName("Entered so far")
        self.earlier.addItems([f"{event.date}   {event.text}" for event in self._events.values()])
        self.earlier.setFixedHeight(LISTED_ROWS * self.fontMetrics().lineSpacing())
        self.remove = button("&Remove", self._remove)
        self.save = button("Save", self._save, primary=True)
        self._lay_out(eye, "&Acuity" if is_acuity else "Dru&g")
        if field := self.text.lineEdit():  # it keeps the Enter that completes a drug's name from the dialog
            field.returnPressed.connect(self.save.click)
        self.date.dateChanged.connect(self._show_day)
        self.earlier.currentRowChanged.connect(self._go_to_entry)
        self._show_day()
        self.text.setFocus()

    def _lay_out(self, eye: str, field_name: str) -> None:
        form = QFormLayout()
        form.addRow(field_name, self.text)
        form.addRow("&Date", self.date)
        layout = QVBoxLayout(self)
        layout.addWidget(label(eye, "heading"))
        layout.addLayout(form)
        layout.addWidget(self.problem)
        layout.addWidget(self.earlier)
        layout.addLayout(row(self.remove, None, button("Cancel", self.reject), self.save))
        self.earlier.setVisible(bool(self._events))
        self.save.setDefault(True)
        self.setMinimumWidth(WIDTH_IN_DIGITS * self.fontMetrics().horizontalAdvance("0"))

    @property
    def _day(self) -> datetime.date:
        return datetime.date(*self.date.date().getDate())

    def _go_to_entry(self, number: int) -> None:
        day = list(self._events)[number]
        self.date.setDate(QDate(day.year, day.month, day.day))

    def _show_day(self) -> None:
        """What the reader has typed stays while they change its date."""
        standing = self._events.get(self._day)
        self.remove.setEnabled(standing is not None)
        field = self.text.lineEdit()
        if standing and field and not field.isModified():
            self.text.setEditText(standing.text)
            field.selectAll()

    def _save(self) -> None:
        try:
            event = CareEvent.checked(self._kind, self._day, self.text.currentText())
        except UserError as error:
            self.problem.setText(str(error))
            self.problem.setStyleSheet(f"color: {WARNING}")
            return
        self.accept()
        self.entered.emit(event)

    def _remove(self) -> None:
        self.accept()
        self.entered.emit(CareEvent(self._kind, self._day, ""))
