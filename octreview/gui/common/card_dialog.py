"""This dialog shows a model's card: what the model learned from, and how it did."""

from html import escape

from PySide6.QtWidgets import QWidget

from octreview.evaluation.predictions_model import is_from_file
from octreview.gui.common.page_dialog import PageDialog, html_table
from octreview.gui.common.theme import WARNING
from octreview.models.card import Card
from octreview.reports.figures import PATIENTS_MAY_OVERLAP, few_tested, result_table, robustness_table, subset_table
from octreview.reports.outline_figures import outline_table
from octreview.support.text import joined

ON_UNSEEN_PATIENTS = "On patients it never saw; intervals come from resampling them."
SEGMENTER_IN_DOUBT = (
    "Lines that may be wrong are dashed, and each number that rests on them has a question mark. "
    "A picture in which it finds no retina is unfamiliar, and gets no outline and no number."
)
FROM_FILE = "These are another tool's predictions. The file does not say what its model learned from, or how it did."
ROBUSTNESS = (
    "Balanced accuracy under changes that imitate other scanners; an unfamiliar scan counts as an error. "
    "Real scans from elsewhere will be harder."
)


class CardDialog(PageDialog):
    def __init__(self, card: Card, parent: QWidget) -> None:
        super().__init__(parent, f"About the model {card.name}", _page(card), (700, 600))


def _page(card: Card) -> str:
    if is_from_file(card):
        return f"<h2>{escape(card.name)}</h2><p>{FROM_FILE}</p>"
    parts = [
        f"<h2>{escape(card.name)}</h2>",
        f"<h3>What it learned from</h3><p>{escape(_origin(card))}</p>",
        _warning(card.limits),
        html_table(subset_table(card.subsets)),
        f"<h3>How it did</h3>{_test_result(card)}",
    ]
    if card.is_segmenter:
        return "".join([*parts, f"<h3>When it is in doubt</h3><p>{SEGMENTER_IN_DOUBT}</p>"])
    if card.outside:
        rows = [["Scans", "Result"], *map(list, card.outside.items())]
        parts.append(f"<h3>On other scanners and whole eyes</h3>{html_table(rows)}")
    if card.robustness:
        parts.append(f"<h3>On changed scans</h3><p>{ROBUSTNESS}</p>{html_table(robustness_table(card))}")
    parts.append(f"<h3>When it is in doubt</h3><p>{escape(_doubt(card))}</p>")
    return "".join(parts)


def _origin(card: Card) -> str:
    sentences = [card.trained_on, f"Recipe: {card.recipe}."]
    if card.started_from:
        verb = "Adapted" if "graded" in card.subsets else "Fine-tuned"
        sentences.append(f"{verb} from {card.started_from}.")
    if card.stopped_early:
        sentences.append("Training was stopped before its last update.")
    return joined(*sentences)


def _test_result(card: Card) -> str:
    if not card.test:
        return "<p>Its training did not finish, so it has not been tested.</p>"
    method = PATIENTS_MAY_OVERLAP if card.patients_may_overlap else ON_UNSEEN_PATIENTS
    if card.is_segmenter:
        return f"<p>{method}</p>{html_table(outline_table(card))}"
    result = f"<p>{method}</p>{html_table(result_table(card))}"
    if too_few := few_tested(card):
        return _warning(too_few) + result
    return result


def _doubt(card: Card) -> str:
    calibration = card.calibration
    sentences = [f"A call under {calibration.unsure_below:.0%} is marked unsure."]
    if calibration.fitted_on:
        temperature = f"{calibration.temperature:.2f}"
        sentences.append(f"That, and the temperature of {temperature}, come from {calibration.fitted_on}.")
    if card.knows_other:
        sentences.append("A scan that more likely shows another disease is marked so, and gets no class.")
    sentences.append("A picture unlike the training scans is unfamiliar and gets no class.")
    return " ".join(sentences)


def _warning(text: str) -> str:
    return f"<p style='color: {WARNING}'>{escape(text)}</p>"
