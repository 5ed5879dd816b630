"""This scores a cohort against its labels as the readers' judgements have corrected them."""

from dataclasses import dataclass

from octreview.analysis.cohort import Cohort, Question, score
from octreview.analysis.judging.judgement import Correction, Judgement, correction_of, was_relabelled
from octreview.domain.prediction import OTHER_DISEASE
from octreview.domain.vocabulary import OTHER
from octreview.evaluation.summary import Scored
from octreview.review.entry import Entry


@dataclass(frozen=True)
class Corrected:
    scored: Scored
    judged: int  # scans with any judgement, of this model's error or of another's
    relabelled: int
    with_two_findings: int
    left_out: int  # scans that have no right answer among the classes
    changed_since: int  # scans whose label was judged wrong and has since been changed in the data set


def corrected(cohort: Cohort) -> Corrected:
    """A corrected label holds for every model, so one that agreed with a wrong label loses by it."""
    question = cohort.question
    corrections = [correction_of(question, entry) for entry in cohort.entries]
    entries, labels = [], []
    for entry, correction in zip(cohort.entries, corrections, strict=True):
        truth = _corrected_truth(question, entry, correction)
        if truth in question.class_map.classes:
            entries.append(entry)
            labels.append(truth)
    judgements = [correction.judgement for correction in corrections if correction.judgement]
    return Corrected(
        score(question, entries, labels),
        judged=len(judgements),
        relabelled=judgements.count(Judgement.LABEL_WRONG),
        with_two_findings=judgements.count(Judgement.BOTH_PRESENT),
        left_out=len(cohort.entries) - len(entries),
        changed_since=sum(was_relabelled(question, entry) for entry in cohort.entries),
    )


def _corrected_truth(question: Question, entry: Entry, correction: Correction) -> str:
    if correction.has_no_answer:
        return ""
    call = question.call_of(entry)
    if call in map(question.truth_for, correction.also_right):
        return call
    if call == OTHER_DISEASE and OTHER in correction.also_right:  # it is right, but as no class
        return ""
    return question.truth_for(correction.label)
