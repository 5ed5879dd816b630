"""Figures as text, the same in the terminal and the window."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from octreview.domain.classes import ABNORMAL, NORMAL
from octreview.models.card import Card, Subset
from octreview.support.text import counted, joined  # noqa: F401

NOT_A_DEVICE = "For research and review. Not a medical device."
PATIENTS_MAY_OVERLAP = "Test scans may share patients with the training scans, so these figures may be inflated."
NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "mcc": "MCC",
    "macro_auroc": "Macro AUROC",
    "macro_auprc": "Macro AUPRC",
    "nll": "NLL",
    "brier": "Brier score",
    "ece": "ECE",
}
FEW_TEST_SCANS = 10  # of a class
PERCENTAGES = ("accuracy", "balanced_accuracy", "macro_f1")
CLASS_FIGURES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "precision": "Precision", "f1": "F1"}

Rows = list[list[str]]  # the first is the header


def figure_name(key: str) -> str:
    """`macro_f1` as "Macro-F1", `DRUSEN f1` as "DRUSEN F1"."""
    label, _, name = key.rpartition(" ")
    word = NAMES.get(name) or CLASS_FIGURES.get(name) or name.upper()
    return f"{label} {word if word.isupper() else word.lower()}" if label else word


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def shortened(name: str, length: int = 12) -> str:
    return name if len(name) <= length else f"{name[: length - 1]}…"


def percent(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.1%}"


def decimal(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def probability(value: float) -> str:
    """Whole percent, without ever rounding to certainty."""
    return ">99%" if value >= 0.995 else "<1%" if value <= 0.005 else f"{value:.0%}"


def none_of(classes: Sequence[str]) -> str:
    """What NORMAL amounts to: `none of CNV, DME or drusen seen`. Empty where the model knows no disease by name."""
    *others, last = [name.lower() if name == "DRUSEN" else name for name in classes if name != NORMAL] or [""]
    if NORMAL not in classes or last == ABNORMAL:
        return ""
    return f"none of {', '.join(others)} or {last} seen" if others else f"no {last} seen"


def meaning_of_normal(classes: Sequence[str]) -> str:
    return f"NORMAL means {words}, not a healthy eye." if (words := none_of(classes)) else ""


def evaluation_tables(figures: dict[str, Any]) -> list[Rows]:
    overall = [["Figure", "Value", "95% interval"]]
    for key, name in NAMES.items():
        show = percent if key in PERCENTAGES else decimal
        overall.append([name, show(figures[key]), span(figures["intervals"].get(key), show)])
    by_class = [["Class", "Scans", *CLASS_FIGURES.values(), "AUROC"]] + [
        [name, f"{own['scans']:,}", *(percent(own[key]) for key in CLASS_FIGURES), decimal(own["auroc"])]
        for name, own in figures["per_class"].items()
    ]
    return [overall, by_class, confusion_table(figures["classes"], figures["confusion"])]


def confusion_table(classes: Sequence[str], counts: list[list[int]]) -> Rows:
    return [["Label \\ call", *classes]] + [[name, *map(str, row)] for name, row in zip(classes, counts, strict=True)]


def evaluation_notes(figures: dict[str, Any]) -> list[str]:
    notes = [
        f"{counted(figures['scans'], 'scan')} of {counted(figures['patients'], 'known patient')}; "
        f"coverage {percent(figures['coverage'])}."
    ]
    remarks = {
        "no_call": "Left out, no call",
        "unlabelled": "Left out, no label",
        "other_label": f"Left out, labelled {' or '.join(figures['other_labels'])} with no p_ column (see --map)",
        "scans_without_patient": "No patient, so resampled one by one, which may make the intervals too narrow",
    }
    return notes + [f"{text}: {counted(figures[key], 'scan')}." for key, text in remarks.items() if figures[key]]


def p_value(value: float | None) -> str:
    return "undefined" if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def comparison_table(result: dict[str, Any]) -> Rows:
    rows = [["Figure", "A", "B", "A - B", "95% interval", "Paired t-test p"]]
    for key, own in result["figures"].items():
        show = decimal if key == "mcc" else percent
        bounds, p = span(own["interval"], show), p_value(own.get("t_test_p"))
        rows.append([figure_name(key), show(own["a"]), show(own["b"]), show(own["difference"]), bounds, p])
    return rows if result["folds"] else [row[:-1] for row in rows]


def subset_table(subsets: Mapping[str, Subset]) -> Rows:
    return [["Subset", "Patients", *next((subset.scans for subset in subsets.values()), ())]] + [
        [name.capitalize(), "unknown" if subset.patients is None else f"{subset.patients:,}"]
        + [f"{count:,}" for count in subset.scans.values()]
        for name, subset in subsets.items()
    ]


def result_table(card: Card) -> Rows:
    return (
        [["On the test subset", "Value", "95% interval"]]
        + [
            [
                NAMES.get(key, key),
                percent(figure.value),
                span(None if figure.low is None else (figure.low, figure.high), percent),
            ]
            for key, figure in card.test.items()
        ]
        + [["Unfamiliar, so left out", counted(card.test_without_class, "scan"), ""]]
    )


def few_tested(card: Card) -> str:
    tested = card.subsets.get("test") or card.subsets.get("graded")
    few = [f"{count} {name}" for name, count in (tested.scans.items() if tested else ()) if count < FEW_TEST_SCANS]
    return f"The test had only {', '.join(few)} scans, too few for its figures to show much." if few else ""


def robustness_table(card: Card) -> Rows:
    rows = [["Test scans, changed", "Normal against abnormal", "All classes", "Unfamiliar"]]
    for name, own in card.robustness.items():
        shares = (own.normal_against_abnormal, own.balanced_accuracy, own.unfamiliar)
        rows.append([name, *("" if share is None else percent(share) for share in shares)])
    return rows


def span(bounds: Sequence[float | None] | None, show: Callable[[float | None], str]) -> str:
    if bounds is None:
        return ""
    # Resampling cannot make an error that the scans lack, so a span of nothing would pass for certainty.
    low, high = map(show, bounds)
    return "too few errors for an interval" if low == high else f"{low} to {high}"
