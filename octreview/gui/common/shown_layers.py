"""The reader chooses what is drawn over the pictures and what is unfolded, and the window remembers that."""

from dataclasses import replace
from enum import StrEnum

from PySide6.QtCore import QObject, Signal

from octreview.gui.common.preferences import Preferences
from octreview.review.measuring.outlined_scan import OutlinedScan

TOGGLED_LAYERS = "toggled_layers"  # those that differ from how they start


class Layer(StrEnum):
    OUTLINES = "outlines"  # all lines and lesions
    SCANNER_LINES = "scanner_lines"
    THICKNESS_MAP = "thickness_map"  # with its grid
    FUNDUS = "fundus"  # in place of the en-face view, where the slices cannot be placed on it
    SCANNER_GRID = "scanner_grid"
    MODEL_DETAILS = "model_details"


HIDDEN_AT_FIRST = (Layer.FUNDUS, Layer.SCANNER_GRID, Layer.MODEL_DETAILS)


class ShownLayers(QObject):
    changed = Signal()

    def __init__(self, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self._preferences = preferences
        self._toggled = set(preferences.get(TOGGLED_LAYERS, []))

    def __contains__(self, layer: Layer) -> bool:
        return (layer in self._toggled) == (layer in HIDDEN_AT_FIRST)

    def shown_part(self, outlined: OutlinedScan) -> OutlinedScan:
        if Layer.OUTLINES not in self:
            return OutlinedScan()
        if Layer.SCANNER_LINES not in self:
            return replace(outlined, scanner_lines=None)
        return outlined

    def toggle(self, layer: Layer) -> None:
        self._toggled ^= {layer}
        self._preferences.set(TOGGLED_LAYERS, sorted(self._toggled))
        self.changed.emit()
