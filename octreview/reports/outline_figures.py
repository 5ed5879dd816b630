"""This puts a segmenter's test figures into a table."""

from octreview.domain.outline import LESION_NAMES
from octreview.evaluation.outlines import DICE, LINE_ERRORS, NORMAL_WITH_FLUID
from octreview.models.card import Card
from octreview.reports.figures import Rows, percent

TITLES = {
    **{key: f"Dice, {LESION_NAMES[lesion]}" for lesion, key in DICE.items()},
    **{key: f"Mean error of the {line.upper()}, pixels" for line, key in LINE_ERRORS.items()},
    NORMAL_WITH_FLUID: "Normal scans with any fluid",
}


def outline_table(card: Card) -> Rows:
    rows = [["Test subset", "Value", "95% interval"]]
    for key, estimate in card.test.items():
        write = percent if key == NORMAL_WITH_FLUID else "{:.2f}".format
        interval = "" if estimate.low is None else f"{write(estimate.low)} to {write(estimate.high)}"
        rows.append([TITLES[key], write(estimate.value), interval])
    if card.test_without_class:
        rows.append(["Scans that got no outline", f"{card.test_without_class:,}", ""])
    return rows
