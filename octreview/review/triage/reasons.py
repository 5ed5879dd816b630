"""These functions say why a series has its verdict, in a clinician's words."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from octreview.anatomy.signs import Spot
from octreview.domain.classes import NORMAL
from octreview.domain.outline import LESION_NAMES, Lesion
from octreview.domain.prediction import CIRCLE_SCAN, OPTIC_DISC, UNFAMILIAR
from octreview.domain.vocabulary import OTHER
from octreview.review.triage.evidence import Classifier, Evidence
from octreview.review.triage.findings import Findings
from octreview.support.text import capitalised, counted, joined, listed, numbers_in_words

NOT_MACULA_REASONS = {
    OPTIC_DISC: "A scan of the optic disc, not of the macula",
    CIRCLE_SCAN: "A circle scan, not of the macula",
}


def reason_for(name: str, findings: Findings) -> str:
    if findings.not_macula:
        return NOT_MACULA_REASONS[findings.not_macula]
    evidence = findings.evidence
    if all(evidence.problems):
        return f"Cannot be read: {evidence.problems[0].rstrip('.')}"
    if findings.is_refused:
        parts = [_refusal(evidence), *_lesions(findings), *_still_to_come(evidence)]
    else:
        parts = [*_outlines(findings), *_calls(findings), *_gaps(name, findings), *_still_to_come(evidence)]
    if evidence.signs and evidence.signs.corrected_by:
        parts.append(f"outlines corrected by {listed(evidence.signs.corrected_by)}")
    if evidence.signs and evidence.signs.is_grid_moved:
        parts.append("grid moved by a reader")
    return capitalised(joined(*parts, by="; "))


def _on(numbers: Iterable[int], evidence: Evidence) -> str:
    if evidence.is_lone:
        return ""
    return " on " + numbers_in_words(sorted(number + 1 for number in numbers), "slice")


def _refusal(evidence: Evidence) -> str:
    reasons = Counter(reason for number in evidence.slices for reason in evidence.refusals(number))
    if not reasons:
        return ""
    reason, _ = reasons.most_common(1)[0]
    return "unfamiliar: unlike the scans that the models learned from" if reason == UNFAMILIAR else reason


def _outlines(findings: Findings) -> list[str]:
    evidence = findings.evidence
    if not any(map(evidence.is_outlined, evidence.slices)):
        return []
    parts = [*_lesions(findings), *_shape(findings)]
    if findings.fluid:
        return parts
    possible = findings.unsupported_spots
    if findings.lesions:
        possible_fluid = [spot for spot in possible if spot.lesion != Lesion.PED]
        return [*parts, *(_possible(possible_fluid, evidence) or ["no fluid"])]
    return [*parts, *(_possible(possible, evidence) or ["no fluid or drusen outlined"])]


def _lesions(findings: Findings) -> list[str]:
    parts = []
    for lesion in (Lesion.SRF, Lesion.IRF, Lesion.PED):
        if numbers := findings.slices_with(lesion):
            words = LESION_NAMES[lesion] + _on(numbers, findings.evidence)
            if lesion == Lesion.IRF:
                is_central = any(spot.is_central for spot in findings.fluid if spot.lesion == lesion)
                words += ", involving the centre" if is_central else ", off the centre"
            parts.append(words)
    return parts


def _possible(spots: Sequence[Spot], evidence: Evidence) -> list[str]:
    by_lesion = {lesion: [spot.number for spot in spots if spot.lesion == lesion] for lesion in Lesion}
    return [
        f"possibly {LESION_NAMES[lesion]}{_on(numbers, evidence)}" for lesion, numbers in by_lesion.items() if numbers
    ]


def _shape(findings: Findings) -> list[str]:
    signs = findings.evidence.signs
    assert signs
    parts = []
    if findings.is_thick:
        parts.append(f"centre thickened to {signs.central_um} µm")
    if findings.is_thin:
        parts.append(f"centre thinned to {signs.central_um} µm")
    if signs.has_flat_pit:
        parts.append("foveal pit flattened or lost")
    return parts


def _calls(findings: Findings) -> list[str]:
    """Say what each classifier makes of the lesions or, without any, of the slices that are suspected."""
    evidence = findings.evidence
    lesion_slices = {spot.number for spot in findings.fluid or findings.lesions}
    numbers = lesion_slices or findings.suspected
    names_by_words: dict[str, list[str]] = {}
    for model in evidence.classifiers:
        if words := _opinion(model, numbers, evidence, names_slices=not lesion_slices):
            names_by_words.setdefault(words, []).append(model.name)
    opinions = [f"{_who_says(names, evidence)} {words}" for words, names in names_by_words.items()]
    parts = [", ".join(opinions)]
    if evidence.is_lone or findings.fluid:
        return parts
    for disease, slices in findings.agreed.items():
        if not any(_in_words(disease) in words.split(" on ") for words in names_by_words):
            parts.append(f"also called {_in_words(disease)}{_on(slices, evidence)}")
    return parts


def _opinion(model: Classifier, numbers: Collection[int], evidence: Evidence, names_slices: bool) -> str:
    calls = [call for call in model.calls if call.name]
    if not calls:
        return ""
    if evidence.is_lone:
        name = _in_words(calls[0].name)
        return name if calls[0].is_sure else f"{name} (unsure)"
    diseases = Counter(model.diseases(numbers))
    if not diseases:
        strays = len(model.diseases(evidence.slices))
        return f"{NORMAL} but for {counted(strays, 'slice')}" if strays else NORMAL
    disease, _ = diseases.most_common(1)[0]
    if names_slices:
        return _in_words(disease) + _on(set(model.slices_called(disease)).intersection(numbers), evidence)
    return _in_words(disease)


def _in_words(name: str) -> str:
    return "another disease" if name == OTHER else name


def _who_says(names: Sequence[str], evidence: Evidence) -> str:
    if len(names) == 1:
        return f"{names[0]} says"
    if len(names) < len(evidence.classifiers):
        return f"{' and '.join(names)} say"
    return "both models say" if len(names) == 2 else "all models say"


def _gaps(name: str, findings: Findings) -> list[str]:
    evidence = findings.evidence
    parts = []
    if unreadable := [number for number in evidence.slices if evidence.problems[number]]:
        parts.append(f"unreadable{_on(unreadable, evidence)}")
    refused = [number for number in findings.unseen if evidence.refusals(number) and not evidence.problems[number]]
    if refused:
        parts.append(f"no class or outline{_on(refused, evidence)}")
    if name == NORMAL and findings.is_unsure and not evidence.is_lone:
        parts.append("unsure of the middle slices")
    if evidence.signs and evidence.is_lone and evidence.signs.lines_in_doubt:
        parts.append("the layer lines are in doubt")
    if not evidence.classifiers:
        parts.append("no classifier was asked")
    return parts


def _still_to_come(evidence: Evidence) -> list[str]:
    awaited = [model.name for model in evidence.awaited]
    if evidence.awaits_outlines:
        awaited.append("the outlines")
    return [f"waiting for {' and '.join(awaited)}"] if awaited else []
