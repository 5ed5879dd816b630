"""This module puts figures into text, which is the same in the terminal and the window."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from octreview.domain.classes import ABNORMAL, NORMAL
from octreview.domain.prediction import OTHER_DISEASE, UNFAMILIAR
from octreview.models.card import Card, Subset
from octreview.support.text import counted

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
WITHOUT_CLASS = (OTHER_DISEASE, UNFAMILIAR)  # a confusion matrix has these columns after those of the classes
WITHOUT_CLASS_NOTE = (
    "A scan called other has a disease that is none of the model's classes: it counts as an error among them, and as "
    "abnormal. Unfamiliar scans got no answer, and are not in the figures."
)
FEW_TEST_SCANS = 10  # of a class
PERCENTAGES = ("accuracy", "balanced_accuracy", "macro_f1")
CLASS_FIGURES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "precision": "Precision", "f1": "F1"}

Rows = list[list[str]]  # the first is the header


def figure_name(key: str) -> str:
    """Give `macro_f1` as "Macro-F1", and `DRUSEN f1` as "DRUSEN F1"."""
    class_name, _, figure = key.rpartition(" ")
    word = NAMES.get(figure) or CLASS_FIGURES.get(figure) or figure.upper()
    if not class_name:
        return word
    if not word.isupper():
        word = word.lower()
    return f"{class_name} {word}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def shortened(name: str, length: int = 12) -> str:
    return name if len(name) <= length else f"{name[: length - 1]}…"


def percent(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.1%}"


def decimal(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def probability(value: float) -> str:
    """Give whole percent, without ever rounding to certainty."""
    if value >= 0.995:
        return ">99%"
    if value <= 0.005:
        return "<1%"
    return f"{value:.0%}"


def none_of(classes: Sequence[str]) -> str:
    """Say what NORMAL amounts to, such as "none of CNV, DME or drusen seen", if the model knows diseases by name."""
    diseases = [name.lower() if name == "DRUSEN" else name for name in classes if name != NORMAL]
    if NORMAL not in classes or not diseases or diseases[-1] == ABNORMAL:
        return ""
    *others, last = diseases
    if others:
        return f"none of {', '.join(others)} or {last} seen"
    return f"no {last} seen"


def meaning_of_normal(classes: Sequence[str]) -> str:
    meaning = none_of(classes)
    return f"NORMAL means {meaning}, not a healthy eye." if meaning else ""


def evaluation_tables(figures: dict[str, Any]) -> list[Rows]:
    """Return the overall figures, those of each class, and the confusion matrix."""
    overall = [["Figure", "Value", "95% interval"]]
    for key, name in NAMES.items():
        show = percent if key in PERCENTAGES else decimal
        overall.append([name, show(figures[key]), span(figures["intervals"].get(key), show)])
    by_class = [["Class", "Scans", *CLASS_FIGURES.values(), "AUROC"]]
    for name, of_class in figures["per_class"].items():
        percentages = [percent(of_class[key]) for key in CLASS_FIGURES]
        by_class.append([name, f"{of_class['scans']:,}", *percentages, decimal(of_class["auroc"])])
    classes = figures["classes"]
    counts = [
        [*row, *(figures["per_class"][name][column] for column in WITHOUT_CLASS)]
        for name, row in zip(classes, figures["confusion"], strict=True)
    ]
    return [overall, by_class, confusion_table(classes, [*classes, *WITHOUT_CLASS], counts)]


def confusion_table(
    labels: Sequence[str], columns: Sequence[str], counts: list[list[int]], reference: str = "label"
) -> Rows:
    rows = [[f"{reference.capitalize()} \\ call", *columns]]
    for name, row in zip(labels, counts, strict=True):
        rows.append([name, *map(str, row)])
    return rows


def evaluation_notes(figures: dict[str, Any]) -> list[str]:
    notes = [
        f"{counted(figures['scans'], 'scan')} of {counted(figures['patients'], 'known patient')}; "
        f"coverage {percent(figures['coverage'])}."
    ]
    remarks = {
        OTHER_DISEASE: "Called another disease, which counts as an error",
        "no_call": "Left out, no call",
        UNFAMILIAR: "Of those, unfamiliar",
        "not_macula": "Of those, a circle scan or through the optic disc",
        "unlabelled": "Left out, no label",
        "other_label": f"Left out, labelled {' or '.join(figures['other_labels'])} with no p_ column (see --map)",
        "scans_without_patient": "No patient, so resampled one by one, which may make the intervals too narrow",
    }
    return notes + [f"{text}: {counted(figures[key], 'scan')}." for key, text in remarks.items() if figures.get(key)]


def p_value(value: float | None) -> str:
    if value is not None and value < 0.001:
        return "<0.001"
    return decimal(value)


def comparison_table(result: dict[str, Any]) -> Rows:
    header = ["Figure", "A", "B", "A - B", "95% interval"]
    if result["folds"]:
        header.append("Paired t-test p")
    rows = [header]
    for key, figure in result["figures"].items():
        show = decimal if key == "mcc" else percent
        row = [figure_name(key), show(figure["a"]), show(figure["b"]), show(figure["difference"])]
        row.append(span(figure["interval"], show))
        if result["folds"]:
            row.append(p_value(figure["t_test_p"]))
        rows.append(row)
    return rows


def subset_table(subsets: Mapping[str, Subset]) -> Rows:
    classes = dict.fromkeys(name for subset in subsets.values() for name in subset.scans)
    rows = [["Subset", "Patients", *classes]]
    for name, subset in subsets.items():
        patients = "unknown" if subset.patients is None else f"{subset.patients:,}"
        rows.append([name.capitalize(), patients, *(f"{subset.scans.get(label, 0):,}" for label in classes)])
    return rows


def result_table(card: Card) -> Rows:
    rows = [["On the test subset", "Value", "95% interval"]]
    for key, figure in card.test.items():
        bounds = None if figure.low is None else (figure.low, figure.high)
        rows.append([NAMES.get(key, key), percent(figure.value), span(bounds, percent)])
    rows.append(["Given no class, so left out", counted(card.test_without_class, "scan"), ""])
    return rows


def few_tested(card: Card) -> str:
    """Warn of the classes that had few test scans, if there are any."""
    tested = card.subsets.get("test") or card.subsets.get("graded")
    if tested is None:
        return ""
    counts = {name: count for name, count in tested.scans.items() if name in card.classes}
    few = [f"{count} {name}" for name, count in counts.items() if count < FEW_TEST_SCANS]
    return f"The test had only {', '.join(few)} scans, too few for its figures to show much." if few else ""


def robustness_table(card: Card) -> Rows:
    rows = [["Test scans, changed", "Normal against abnormal", "All classes", "Unfamiliar"]]
    for distortion, figures in card.robustness.items():
        shares = (figures.normal_against_abnormal, figures.balanced_accuracy, figures.unfamiliar)
        rows.append([distortion, *("" if share is None else percent(share) for share in shares)])
    return rows


def span(bounds: Sequence[float | None] | None, show: Callable[[float | None], str]) -> str:
    """Put an interval into words, with `show` for each bound."""
    if bounds is None:
        return ""
    # Resampling cannot make an error that the scans lack, so a span of nothing would pass for certainty.
    low, high = map(show, bounds)
    return "too few errors for an interval" if low == high else f"{low} to {high}"
