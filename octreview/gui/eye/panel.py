"""This panel stacks the localizer over the measurements. Each shows only while it has something to show."""

from PySide6.QtWidgets import QVBoxLayout, QWidget

from octreview.gui.common.shown_layers import ShownLayers
from octreview.gui.eye.localizer_panel import LocalizerPanel
from octreview.gui.eye.measurements_panel import MeasurementsPanel
from octreview.review.state.review_state import ReviewState


class EyePanel(QWidget):
    def __init__(self, state: ReviewState, layers: ShownLayers) -> None:
        super().__init__()
        self.localizer = LocalizerPanel(state.series, state.session, layers, self)
        self.measurements = MeasurementsPanel(state.series, state.session, self)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 0, 2, 0)
        layout.setSpacing(4)
        layout.addWidget(self.localizer, 1)
        layout.addWidget(self.measurements)
        self.localizer.picked.connect(state.scans.go_to)
