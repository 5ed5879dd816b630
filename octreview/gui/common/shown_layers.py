"""The reader chooses what is drawn over the scan and the localizer, and the window remembers that."""

from dataclasses import replace
from enum import StrEnum

from PySide6.QtCore import QObject, Signal

from octreview.gui.common.preferences import Preferences
from octreview.review.outlined_scan import OutlinedScan

HIDDEN_LAYERS = "hidden_layers"


class Layer(StrEnum):
    OUTLINES = "outlines"  # all lines and lesions
    SCANNER_LINES = "scanner_lines"
    THICKNESS_MAP = "thickness_map"  # with its grid


class ShownLayers(QObject):
    changed = Signal()

    def __init__(self, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self._preferences = preferences
        self._hidden = set(preferences.get(HIDDEN_LAYERS, []))

    def __contains__(self, layer: Layer) -> bool:
        return layer not in self._hidden

    def shown_part(self, outlined: OutlinedScan) -> OutlinedScan:
        if Layer.OUTLINES not in self:
            return OutlinedScan()
        if Layer.SCANNER_LINES not in self:
            return replace(outlined, scanner_lines=None)
        return outlined

    def toggle(self, layer: Layer) -> None:
        self._hidden ^= {layer}
        self._preferences.set(HIDDEN_LAYERS, sorted(self._hidden))
        self.changed.emit()
