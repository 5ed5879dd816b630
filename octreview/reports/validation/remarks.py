"""These sentences say what a validation's figures rest on, and what a reader of them must bear in mind."""

from collections import Counter

from octreview.analysis.cohort import Question
from octreview.analysis.eyes import is_side_assumed
from octreview.analysis.validation.population import EYE, SCAN
from octreview.analysis.validation.result import Validation
from octreview.domain.classes import USUAL_MAPPINGS
from octreview.domain.prediction import OTHER_DISEASE
from octreview.evaluation.predictions_model import is_from_file
from octreview.reports.estimates import ABOUT_INTERVALS
from octreview.reports.validation.names import Names
from octreview.support.text import counted


def remarks_on(validation: Validation, names: Names) -> list[str]:
    """The scans that are left out are not among these, since the window links to them."""
    remarks = [
        *_on_models(validation, names),
        *_on_labels(validation, names),
        *_on_answers(validation),
        _on_eyes(validation),
        _on_operating_point(validation, names),
        ABOUT_INTERVALS,
    ]
    if "" in validation.units[SCAN].people:
        remarks.append("Some scans have no patient, so the intervals may be too narrow.")
    if validation.columns:
        remarks.append("Among many subgroups, a few will differ by chance alone.")
    return [remark for remark in remarks if remark]


def suggested_mappings(question: Question) -> list[str]:
    """Return the usual settings, such as `AMD=CNV,DRUSEN`, that would bring more scans among the classes."""
    unmapped = set(map(question.truth_of, question.listed)) - set(question.class_map.classes)
    return [
        f"{label}={','.join(calls)}"
        for label, calls in USUAL_MAPPINGS.items()
        if label in unmapped and set(calls) <= set(question.card.classes)
    ]


def labels_without_class(validation: Validation) -> dict[str, int]:
    """Count the scans of each label that is none of the first model's classes, the commonest first."""
    answers = validation.units[SCAN].answers[validation.question.model]
    return dict(Counter(label for label in answers.truth.tolist() if label not in answers.classes).most_common())


def _on_models(validation: Validation, names: Names) -> list[str]:
    question, population = validation.question, validation.population
    remarks = [
        f"{names.redactor.model_name(model)} takes no part, since it can be scored on no scan here ({reason})."
        for model, reason in population.absent.items()
    ]
    for model, name in names.models.items():
        card = question.cards[model]
        if is_from_file(card):
            remarks.append(f"What {name} learned from is known only by the column seen, if the file has one.")
        elif not card.seen:
            remarks.append(f"What {name} learned from is not known, so no scan is left out for it.")
    if population.seen and not question.unseen_only:
        scans = counted(population.seen, "scan")
        remarks.append(f"The figures include {scans} of patients that a model learned from, which flatters it.")
    return remarks


def _on_labels(validation: Validation, names: Names) -> list[str]:
    question, class_name = validation.question, names.redactor.class_name
    answers = validation.units[SCAN].answers
    remarks = []
    joined_calls: dict[str, dict[str, None]] = {}
    for model in names.models:
        for call in question.cards[model].classes:
            if (label := question.class_maps[model].of(call)) != call:
                joined_calls.setdefault(class_name(label), {})[class_name(call)] = None
    remarks += [f"A call of {' or '.join(calls)} counts as {label}." for label, calls in joined_calls.items()]
    if lacking := labels_without_class(validation):
        scans = ", ".join(f"{count:,} {class_name(label)}" for label, count in lacking.items())
        model = names.models[question.model]
        remarks.append(f"{model} has no class for {scans}, so its figures among the classes leave those scans out.")
    if len({frozenset(of.classes) for of in answers.values()}) > 1:
        remarks.append("The models' classes differ, so their figures among the classes cannot be compared.")
    return remarks


def _on_answers(validation: Validation) -> list[str]:
    scans = validation.units[SCAN]
    remarks = []
    if any(OTHER_DISEASE in answers.calls for answers in scans.answers.values()):
        remarks.append("A call of other is a disease that is none of the classes: an error among them, and abnormal.")
    if refused := int((~scans.refused_by_none).sum()):
        remarks.append(
            f"Some model refused {counted(refused, 'scan')} as unfamiliar. Those are in the tables of calls and the "
            "figures on refusals, and in no model's other figures."
        )
    return remarks


def _on_eyes(validation: Validation) -> str:
    if EYE not in validation.units:
        return "No two scans are known to be of one eye, so the figures by eye are those by scan."
    remark = "An eye at one visit takes the most urgent of its labels and calls. A volume is called by its verdict."
    if assumed := sum(map(is_side_assumed, validation.units[EYE].members)):
        eyes = counted(assumed, "eye")
        remark += f" The side is unknown for {eyes}, where a patient's scans with one label are taken as one eye."
    return remark


def _on_operating_point(validation: Validation, names: Names) -> str:
    point = validation.operating_point
    if point is None:
        return ""
    is_new = point.is_new(validation.units[SCAN])
    if not is_new.any():
        remark = "The operating point was chosen on these same patients, so it may do worse on others."
    elif is_new.all():
        remark = "The operating point was chosen on other scans."
    else:
        scans = counted(int((~is_new).sum()), "scan")
        remark = f"The figures at the operating point leave out {scans} of patients that it was chosen on."
    if is_new.any() and any(is_from_file(validation.question.cards[model]) for model in validation.thresholds):
        remark += " The threshold of a predictions file holds only if both files come from the same model."
    if lacking := [name for model, name in names.models.items() if model not in validation.thresholds]:
        remark += f" It has no threshold for {' or '.join(lacking)}."
    return remark
