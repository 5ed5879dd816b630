"""This panel stacks each model's answer for the scan on screen, and says where the models disagree."""

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.evaluation.predictions_model import is_from_file
from octreview.gui.common.download import Downloader, DownloadOffer
from octreview.gui.common.shown_layers import Layer, ShownLayers
from octreview.gui.common.theme import (
    MUTED,
    WARNING,
    ElidedLabel,
    fold_title,
    label,
    link_button,
    make_small,
    row,
    set_text_colour,
)
from octreview.gui.review.model_panel import ModelPanel
from octreview.inference.job import PredictionJob
from octreview.models.seen import is_training_scan
from octreview.review.entry import Entry
from octreview.review.lists.model_agreement import all_find_it_healthy, models_disagree, models_with_an_opinion
from octreview.review.open_folder.session import Session
from octreview.support.text import numbers_in_words

MANY_SLICES = 0.3  # of a volume; the models differ on a few slices of most eyes


class ModelsPanel(QWidget):
    def __init__(self, session: Session, layers: ShownLayers, downloader: Downloader, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session
        self._layers = layers
        self._entry: Entry | None = None
        self._has_fluid = False
        self.panels = [
            ModelPanel(card, DownloadOffer(session.jobs[model], downloader)) for model, card in session.cards.items()
        ]
        self.heading = ElidedLabel()
        self.details = link_button()
        self.details.setToolTip("The routers' table and the cascade's stages (Shift+H)")
        self.details.setStyleSheet("padding: 0")
        self.elsewhere = label()
        for part in (self.heading, self.details, self.elsewhere):
            make_small(part)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(row(self.heading, self.details, stretched=self.heading))
        for panel in self.panels:
            layout.addWidget(panel)
        layout.addWidget(self.elsewhere)
        self.details.clicked.connect(lambda: layers.toggle(Layer.MODEL_DETAILS))
        layers.changed.connect(self._show_details)
        self._show_details()

    def show_entry(self, entry: Entry | None) -> None:
        session = self._session
        for panel, (model, job) in zip(self.panels, session.jobs.items(), strict=True):
            if entry:
                seen = is_training_scan(session.cards[model], entry.outcome(model))
                panel.show_prediction(entry.answer(model), seen, "" if entry.problem else _why_no_answer(job))
            else:
                panel.show_prediction(None)
        self._entry = entry
        self._show_agreement(entry)
        self._show_disagreement_in_volume(entry)

    def note_fluid(self, has_fluid: bool) -> None:
        """Say whether fluid is outlined on the scan, which contradicts classifiers that find it normal."""
        if has_fluid != self._has_fluid:
            self._has_fluid = has_fluid
            self._show_agreement(self._entry)

    def _show_details(self) -> None:
        is_unfolded = Layer.MODEL_DETAILS in self._layers
        self.details.setText(fold_title("Details", is_unfolded))
        for panel in self.panels:
            panel.show_details(is_unfolded)

    def _show_agreement(self, entry: Entry | None) -> None:
        subject = "This slice" if entry and entry.scan.volume else "This scan"
        colour = MUTED
        if entry and models_disagree(self._session.cards, entry):
            subject += ": the models disagree"
            colour = WARNING
        elif entry and self._has_fluid and all_find_it_healthy(entry):
            subject = "Called normal, but fluid is outlined"
            colour = WARNING
        elif entry and len(models_with_an_opinion(entry)) == len(self.panels) > 1:
            subject += ": the models agree"
        self.heading.setText(subject)
        set_text_colour(self.heading, QColor(colour))

    def _show_disagreement_in_volume(self, entry: Entry | None) -> None:
        session = self._session
        members = session.groups.around(entry) if entry and entry.scan.volume and len(self.panels) > 1 else []
        numbers = [
            number for number, index in enumerate(members, 1) if models_disagree(session.cards, session.entries[index])
        ]
        where = f"{len(numbers)} of {len(members)}: {numbers_in_words(numbers, 'slice')}" if numbers else ""
        self.elsewhere.setText(f"In this volume they disagree on {where}." if where else "")
        self.elsewhere.setVisible(bool(numbers))
        set_text_colour(self.elsewhere, QColor(WARNING if len(numbers) >= MANY_SLICES * len(members) else MUTED))


def _why_no_answer(job: PredictionJob) -> str:
    if job.failure:
        return str(job.failure)
    if is_from_file(job.predictor.model.card) and not (job.busy or job.paused):
        return "Not in the file."
    return "Cancelled. Choose Resume to classify." if job.paused else "Classifying…"
