"""This is the rule that gives a series its verdict. `docs/triage.md` prints it."""

from collections.abc import Sequence
from functools import lru_cache

from octreview.domain.classes import ABNORMAL, CNV, DME, DRUSEN, NORMAL
from octreview.domain.outline import Lesion
from octreview.domain.verdict import Urgency, Verdict, class_urgency
from octreview.domain.vocabulary import OTHER
from octreview.review.triage.evidence import Evidence
from octreview.review.triage.findings import Findings
from octreview.review.triage.reasons import reason_for


def verdict_on(evidence: Evidence) -> Verdict:
    return _remembered_verdict(evidence) if evidence.is_lone else _verdict(evidence)


def _verdict(evidence: Evidence) -> Verdict:
    findings = Findings(evidence)
    name, slices = _decide(findings)
    return Verdict(name, _urgency(name, findings), reason_for(name, findings), _most_telling(slices, findings))


# A data set's many lone scans share a few kinds of evidence.
_remembered_verdict = lru_cache(4096)(_verdict)


def _decide(findings: Findings) -> tuple[str, Sequence[int]]:
    """Return the verdict's name, and the slices that it rests on."""
    evidence = findings.evidence
    if findings.not_macula:
        return "", ()
    fluid_slices = [spot.number for spot in findings.fluid]
    if findings.is_refused:
        return "", fluid_slices
    if fluid_slices:
        return _cause_of_fluid(findings), fluid_slices
    if ped_slices := findings.slices_with(Lesion.PED):
        return _cause_of_ped(evidence, ped_slices), ped_slices
    if findings.agreed:
        return _agreed_disease(findings)
    if findings.is_misshapen or findings.is_centre_suspected:
        return OTHER, ()
    doubtful_slices = [spot.number for spot in findings.unsupported_spots] or findings.suspected
    return "" if findings.is_partly_seen else NORMAL, doubtful_slices


def _cause_of_fluid(findings: Findings) -> str:
    evidence = findings.evidence
    numbers = {spot.number for spot in findings.fluid}
    called = evidence.most_called(numbers)
    if called == DME:
        cysts = [spot for spot in findings.fluid if spot.lesion == Lesion.IRF]
        if findings.is_misshapen:  # a few cysts elsewhere do not explain that
            cysts = [spot for spot in cysts if spot.is_central or spot.is_large]
        return DME if cysts else OTHER
    if called == DRUSEN:  # which do not leak
        is_cnv_called = any(CNV in model.diseases(numbers) for model in evidence.classifiers)
        if is_cnv_called or any(spot.is_large for spot in findings.fluid):
            return evidence.name_for(CNV) or OTHER
    return called or OTHER


def _cause_of_ped(evidence: Evidence, numbers: Sequence[int]) -> str:
    called = evidence.most_called(numbers)
    if called == DME:
        return OTHER
    calls = [call.name for number in numbers for call in evidence.calls_on(number)]
    if called == CNV and calls.count(CNV) == calls.count(DRUSEN):  # without fluid, a tie goes to the commoner
        return DRUSEN
    return called or evidence.name_for(DRUSEN) or OTHER


def _agreed_disease(findings: Findings) -> tuple[str, Sequence[int]]:
    """A classifier that knows no membranes calls them DME, so oedema needs its fluid wherever there are outlines."""
    evidence = findings.evidence
    by_name = dict(findings.agreed)
    if DME in by_name and all(map(evidence.is_outlined, by_name[DME])):
        by_name.setdefault(OTHER, by_name.pop(DME))
    name = min(by_name, key=lambda name: (name in (OTHER, ABNORMAL), class_urgency(name), -len(by_name[name])))
    return name, by_name[name]


def _urgency(name: str, findings: Findings) -> Urgency:
    if findings.not_macula:
        return Urgency.IN_DOUBT
    if findings.fluid:
        return _urgency_of_fluid(name, findings)
    if not name:
        return Urgency.IN_DOUBT
    if name == NORMAL:
        return Urgency.IN_DOUBT if _is_in_doubt(findings) else Urgency.LAST
    urgency = Urgency.ROUTINE if name == OTHER else class_urgency(name)
    if findings.is_misshapen or findings.may_be_serious:
        return min(urgency, Urgency.SOON)
    return urgency


def _urgency_of_fluid(name: str, findings: Findings) -> Urgency:
    if name == DRUSEN:
        return Urgency.SOON
    is_at_centre = findings.is_thick or any(spot.is_central for spot in findings.fluid)
    is_neovascular = name != DME and class_urgency(name) == Urgency.FIRST
    if is_at_centre or is_neovascular or findings.slices_with(Lesion.SRF):
        return Urgency.FIRST
    return Urgency.SOON


def _is_in_doubt(findings: Findings) -> bool:
    evidence = findings.evidence
    if findings.suspected or findings.unsupported_spots or findings.unseen or not evidence.classifiers:
        return True
    return findings.is_unsure or (evidence.is_lone and bool(evidence.diseases))


def _most_telling(numbers: Sequence[int], findings: Findings) -> int:
    """Of these slices, take the one with the largest lesion, or else the most calls. Without any, take the fovea's."""
    evidence = findings.evidence
    for spot in findings.fluid or findings.lesions or findings.unsupported_spots:
        if spot.number in numbers:
            return spot.number
    fovea = len(evidence.slices) // 2
    if evidence.signs and evidence.signs.foveal_slice is not None:
        fovea = evidence.signs.foveal_slice

    def rank(number: int) -> tuple[bool, int, int]:
        calls = [call for call in evidence.calls_on(number) if call.disease] if numbers else []
        return bool(evidence.problems[number]), -len(calls), abs(number - fovea)

    return min(numbers or evidence.slices, key=rank)
