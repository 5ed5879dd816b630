"""All panels share these colours and small widgets."""

from collections.abc import Callable
from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from octreview.domain.vocabulary import UNGRADABLE
from octreview.imaging.depth import Pixels
from octreview.reports.colours import class_colour_code
from octreview.support.storage import shipped_folder

BASE = "#14171c"
PANEL = "#1e2229"
RAISED = "#2b313b"
LINE = "#414a58"
TEXT = "#e6e9ee"
MUTED = "#a0a9b6"
DISABLED = "#69727f"
ACCENT = "#9db8ff"
SELECTED = "#33456b"
WARNING = "#ffb86b"
POINTER_COLOUR = "#ffe14d"  # of the pointer's place on the scan and on the localizer
SMALL = 0.9  # of the usual size of text
LARGE_ROLES = {"title": 1.5, "verdict": 1.25}  # likewise
UNSCALED_4K_HEIGHT = 2000  # a desktop that scales such a screen reports half of that
UNSCALED_4K_TEXT = 1.5
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter

STYLE = f"""
QLabel[role=muted] {{ color: {MUTED}; }}
QLabel[role=heading] {{ font-weight: 600; }}
QLabel[role=warning] {{ color: {WARNING}; }}
QLabel[role=banner] {{ color: {BASE}; background: {WARNING}; padding: 0 8px; font-weight: 600; }}
QPushButton {{ background: {RAISED}; border: 1px solid {LINE}; border-radius: 4px; padding: 5px 12px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {ACCENT}; }}
QPushButton:checked {{ background: {SELECTED}; border-color: {TEXT}; font-weight: 600; }}
QPushButton:flat {{ background: none; border: none; color: {ACCENT}; padding: 2px 4px; }}
QPushButton:disabled, QPushButton:flat:disabled {{ color: {DISABLED}; }}
QPushButton:flat:focus {{ text-decoration: underline; }}
QToolButton {{ background: {RAISED}; border: 1px solid {LINE}; border-radius: 3px; padding: 2px 3px; }}
QToolButton:checked {{ background: {SELECTED}; border-color: {TEXT}; }}
QLineEdit QToolButton {{ background: none; border: none; padding: 0; }}
QLineEdit {{ border: 1px solid {LINE}; border-radius: 3px; padding: 3px; background: {BASE}; }}
QLineEdit:focus {{ border-color: {ACCENT}; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {MUTED}; border-radius: 2px; }}
QPushButton[role=primary]:enabled {{ background: {SELECTED}; border-color: {ACCENT}; font-weight: 600; }}
QAbstractItemView::indicator:unchecked, QMenu::indicator:non-exclusive:unchecked {{ border: 1px solid {MUTED}; }}
QMenu {{ background: {RAISED}; border: 1px solid {LINE}; }}
QMenu::item {{ padding: 3px 22px 3px 10px; }}
QMenu::item:selected {{ background: {SELECTED}; }}
QMenu::item:disabled {{ color: {DISABLED}; }}
QMenu::separator {{ height: 1px; background: {LINE}; margin: 3px 6px; }}
QMenu::indicator {{ width: 12px; height: 12px; left: 6px; }}
QTabBar::tab {{ padding: 3px 14px; color: {MUTED}; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {TEXT}; border-bottom-color: {ACCENT}; }}
QStatusBar::item {{ border: none; }}
"""


def class_colour(name: str) -> QColor:
    if name == UNGRADABLE:
        return QColor(MUTED)
    return QColor(class_colour_code(name))


def apply_theme(application: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(PANEL))
    roles_by_colour = {
        BASE: (role.Base,),
        RAISED: (role.ToolTipBase,),
        TEXT: (role.Text, role.WindowText, role.ButtonText, role.HighlightedText, role.ToolTipText),
        MUTED: (role.PlaceholderText,),
        SELECTED: (role.Highlight,),
        ACCENT: (role.Link,),
    }
    for colour, roles in roles_by_colour.items():
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    for text_role in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, text_role, QColor(LINE).lighter())
    application.setStyle("Fusion")
    application.setPalette(palette)
    _suit_font_to_screen(application)
    application.setStyleSheet(STYLE + _large_roles_style(application.font().pointSizeF()))
    application.setWindowIcon(QIcon(str(shipped_folder("resources") / "icon.svg")))


def _suit_font_to_screen(application: QApplication) -> None:
    """Text of the usual size can hardly be read on a 4K screen that the desktop does not scale."""
    screen = application.primaryScreen()
    if min(screen.size().width(), screen.size().height()) >= UNSCALED_4K_HEIGHT:
        font = application.font()
        font.setPointSizeF(font.pointSizeF() * UNSCALED_4K_TEXT)
        application.setFont(font)


def _large_roles_style(usual_points: float) -> str:
    return "".join(
        f"QLabel[role={role}] {{ font-size: {round(size * usual_points)}pt; font-weight: 600; }}\n"
        for role, size in LARGE_ROLES.items()
    )


def make_small(widget: QWidget) -> None:
    """Give a widget the smaller font of secondary text."""
    font = QApplication.font()
    font.setPointSizeF(font.pointSizeF() * SMALL)
    widget.setFont(font)


def set_text_colour(widget: QWidget, colour: QColor) -> None:
    palette = widget.palette()
    if palette.color(QPalette.ColorRole.WindowText) != colour:
        palette.setColor(QPalette.ColorRole.WindowText, colour)
        widget.setPalette(palette)


def rule() -> QFrame:
    line = QFrame()
    line.setFixedHeight(1)
    line.setStyleSheet(f"background: {LINE}")
    return line


def without_mnemonics(text: str) -> str:
    """Keep a button or a menu from taking an & in a name as the mark of its key."""
    return text.replace("&", "&&")


def link_button(text: str = "") -> QPushButton:
    """Make a button that looks like a link. A click leaves the focus, so the arrow keys go on through the scans."""
    link = QPushButton(without_mnemonics(text), flat=True, autoDefault=False)
    link.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return link


def fold_title(text: str, is_unfolded: bool) -> str:
    return f"{text} ▾" if is_unfolded else f"{text} ▸"


def button(text: str, on_click: Callable[[], object], primary: bool = False) -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.setProperty("role", "primary" if primary else "")
    widget.clicked.connect(lambda: on_click())
    return widget


def row(*parts: QWidget | None, stretched: QWidget | None = None) -> QHBoxLayout:
    """Lay widgets out from left to right. A None among them is a gap that takes the spare width."""
    layout = QHBoxLayout()
    for part in parts:
        if part is None:
            layout.addStretch()
        else:
            layout.addWidget(part, stretch=1 if part is stretched else 0)
    return layout


def toggle_button(text: str, tip: str) -> QToolButton:
    toggle = QToolButton()
    toggle.setCheckable(True)
    toggle.setText(text)
    toggle.setToolTip(tip)
    toggle.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return toggle


def narrow_combo(name: str, letters: int) -> QComboBox:
    """Make a combo box that is as narrow as the layout needs, with a list that is wide enough for its items."""
    combo = QComboBox(maxVisibleItems=24, minimumContentsLength=letters)
    combo.setAccessibleName(name)
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo.setStyleSheet("combobox-popup: 0")  # a list that scrolls, not one as tall as the screen
    combo.view().setMinimumWidth(combo.fontMetrics().horizontalAdvance("0") * 32)
    return combo


def grey_image(pixels: Pixels) -> QImage:
    height, width = pixels.shape
    return QImage(pixels.tobytes(), width, height, width, QImage.Format.Format_Grayscale8).copy()


def label(text: str = "", role: str = "", wrap: bool = True, centred: bool = False) -> QLabel:
    """Make a label of plain text, so that the name of a file or a class is never read as markup."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setProperty("role", role)
    widget.setWordWrap(wrap)
    if centred:
        widget.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return widget


class ElidedLabel(QLabel):
    """This line of plain text never widens its layout. What does not fit gives way to an ellipsis."""

    def __init__(self, text: str = "", role: str = "", mode: Qt.TextElideMode = Qt.TextElideMode.ElideRight) -> None:
        super().__init__(text)
        self._mode = mode
        self._whole_text_tip = ""
        self._most_width: int | None = None
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def ask_for_room(self, most_width: int) -> None:
        """Take the width that the text needs, up to a limit, in place of whatever is left over."""
        if most_width != self._most_width:
            self._most_width = most_width
            self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
            self.updateGeometry()

    def sizeHint(self) -> QSize:
        hint = super().sizeHint()
        if self._most_width is not None:
            hint.setWidth(min(hint.width(), self._most_width))
        return hint

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def visible_text(self) -> str:
        return self.fontMetrics().elidedText(self.text(), self._mode, self.width())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), self.visible_text())
        self._offer_whole_text()

    def _offer_whole_text(self) -> None:
        """A text that is cut short shows whole under the pointer, unless the label has a tool tip of its own."""
        if self.toolTip() == self._whole_text_tip:
            self._whole_text_tip = "" if self.visible_text() == self.text() else f"<p>{escape(self.text())}</p>"
            self.setToolTip(self._whole_text_tip)
