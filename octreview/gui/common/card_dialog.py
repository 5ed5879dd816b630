"""A model's card: what it learned from and how it did."""

from html import escape

from PySide6.QtWidgets import QWidget

from octreview.gui.common.page_dialog import PageDialog, html_table
from octreview.gui.common.theme import WARNING
from octreview.models.card import Card
from octreview.reports.figures import (
    PATIENTS_MAY_OVERLAP,
    few_tested,
    joined,
    result_table,
    robustness_table,
    subset_table,
)

ROBUSTNESS = (
    "Balanced accuracy under changes that imitate other scanners; an unfamiliar scan counts as an error. "
    "Real scans from elsewhere will be harder."
)


class CardDialog(PageDialog):
    def __init__(self, card: Card, parent: QWidget) -> None:
        super().__init__(parent, f"About the model {card.name}", _page(card), (700, 600))


def _page(card: Card) -> str:
    if not card.test:
        result = "<p>Its training did not finish, so it has not been tested.</p>"
    elif card.patients_may_overlap:
        result = f"<p>{PATIENTS_MAY_OVERLAP}</p>{html_table(result_table(card))}"
    else:
        result = (
            f"<p>On patients it never saw; intervals come from resampling them.</p>{html_table(result_table(card))}"
        )
    if card.test and (few := few_tested(card)):
        result = f"<p style='color: {WARNING}'>{escape(few)}</p>{result}"
    if card.robustness:
        result += f"<h3>On other scanners</h3><p>{ROBUSTNESS}</p>{html_table(robustness_table(card))}"
    calibration = card.calibration
    doubt = joined(
        f"A call under {calibration.unsure_below:.0%} is marked unsure.",
        calibration.fitted_on
        and f"That, and the temperature of {calibration.temperature:.2f}, come from {calibration.fitted_on}.",
        "A picture unlike the training scans is unfamiliar and gets no class.",
    )
    facts = (
        card.trained_on,
        f"Recipe: {card.recipe}.",
        card.started_from and f"{'Adapted' if calibration.corrections else 'Fine-tuned'} from {card.started_from}.",
        card.stopped_early and "Training was stopped before its last update.",
    )
    return (
        f"<h2>{escape(card.name)}</h2><h3>What it learned from</h3><p>{escape(joined(*facts))}</p>"
        f"<p style='color: {WARNING}'>{escape(card.limits)}</p>{html_table(subset_table(card.subsets))}"
        f"<h3>How it did</h3>{result}<h3>When it is in doubt</h3><p>{escape(doubt)}</p>"
    )
