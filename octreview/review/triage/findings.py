"""Findings are the parts of the evidence that count, because a second witness or a neighbouring slice supports them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from octreview.anatomy.signs import Spot, middle_third
from octreview.domain.outline import Lesion
from octreview.domain.prediction import NOT_MACULA
from octreview.domain.verdict import Urgency, class_urgency
from octreview.review.triage.evidence import Call, Evidence

# From the ILM to Bruch's membrane, a healthy central subfield is about 270 µm, with a standard deviation of 23.
THICKEST_UM, THINNEST_UM = 340, 200
MOST_UNSEEN_SHARE = 0.1


@dataclass(frozen=True)
class Findings:
    evidence: Evidence

    @cached_property
    def lesions(self) -> list[Spot]:
        """These are the spots that count, the largest first."""
        return [spot for spot in self.evidence.spots if self._is_supported(spot)]

    @property
    def unsupported_spots(self) -> list[Spot]:
        return [spot for spot in self.evidence.spots if not self._is_supported(spot)]

    @property
    def fluid(self) -> list[Spot]:
        return [spot for spot in self.lesions if spot.lesion != Lesion.PED]

    def slices_with(self, lesion: Lesion) -> list[int]:
        return sorted(spot.number for spot in self.lesions if spot.lesion == lesion)

    @cached_property
    def agreed(self) -> dict[str, list[int]]:
        """This has the slices of each disease on which the classifiers agree firmly enough to need no lesion."""
        evidence = self.evidence
        found = {}
        for disease in evidence.diseases:
            numbers = self._in_runs(self._agreed_on(disease))
            if numbers:
                found[disease] = numbers
        return found

    @cached_property
    def suspected(self) -> list[int]:
        """These slices have a disease agreed on, or are called diseased in earnest beside one with any such call."""
        evidence = self.evidence
        called = [number for number in evidence.slices if any(call.disease for call in evidence.calls_on(number))]
        numbers = {number for number in self._in_runs(called) if self._is_called_diseased(number)}
        return sorted(numbers.union(*map(self._agreed_on, evidence.diseases)))

    @property
    def is_centre_suspected(self) -> bool:
        """Tell whether most of the middle slices are called diseased in earnest."""
        middle = middle_third(len(self.evidence.slices))
        return _is_most([number for number in middle if self._is_called_diseased(number)], middle)

    @property
    def is_thick(self) -> bool:
        signs = self.evidence.signs
        return bool(signs and signs.central_um and signs.central_um >= THICKEST_UM)

    @property
    def is_thin(self) -> bool:
        signs = self.evidence.signs
        return bool(signs and signs.central_um and signs.central_um <= THINNEST_UM)

    @property
    def is_misshapen(self) -> bool:
        signs = self.evidence.signs
        return self.is_thick or self.is_thin or bool(signs and signs.has_flat_pit)

    @property
    def is_unsure(self) -> bool:
        """Tell whether most of the middle slices lack a sure call of every classifier, or have their lines in doubt."""
        evidence = self.evidence
        middle = middle_third(len(evidence.slices))
        unsure = set(evidence.signs.lines_in_doubt if evidence.signs else ())
        for model in evidence.classifiers:
            unsure.update(number for number in middle if not (model.calls[number].name and model.calls[number].is_sure))
        return _is_most(unsure.intersection(middle), middle)

    @property
    def may_be_serious(self) -> bool:
        """Tell whether anything worse than drusen is agreed on, or is called on a lone scan or a suspected centre."""
        evidence = self.evidence
        diseases = list(evidence.diseases if evidence.is_lone else self.agreed)
        if self.is_centre_suspected:
            diseases.append(evidence.most_called(middle_third(len(evidence.slices))))
        return any(class_urgency(disease) < Urgency.ROUTINE for disease in diseases)

    @cached_property
    def not_macula(self) -> str:
        """Say whether it is a circle scan or one of the disc. A macular volume may touch the disc at its edge."""
        evidence = self.evidence
        if evidence.not_macula:
            return evidence.not_macula
        middle = middle_third(len(evidence.slices))
        for status in NOT_MACULA:
            if _is_most([number for number in middle if status in evidence.refusals(number)], middle):
                return status
        return ""

    @cached_property
    def unseen(self) -> list[int]:
        """These slices have neither a class nor an outline."""
        evidence = self.evidence
        return [number for number in evidence.slices if not (evidence.calls_on(number) or evidence.is_outlined(number))]

    @cached_property
    def is_refused(self) -> bool:
        """Tell whether no slice has a class, though there are classifiers to give one."""
        evidence = self.evidence
        if not evidence.classifiers:
            return len(self.unseen) == len(evidence.slices)
        return not any(evidence.calls_on(number) for number in evidence.slices)

    @property
    def is_partly_seen(self) -> bool:
        evidence = self.evidence
        if evidence.awaits_outlines or evidence.awaited:
            return True
        misses_the_middle = any(number in middle_third(len(evidence.slices)) for number in self._in_runs(self.unseen))
        return misses_the_middle or len(self.unseen) > MOST_UNSEEN_SHARE * len(evidence.slices)

    def _is_supported(self, spot: Spot) -> bool:
        if spot.is_large or spot.is_continued:
            return True
        calls = self.evidence.calls_on(spot.number)
        # Among dozens of slices, a stray speck of fluid and one stray call will meet.
        fewest_calls = 1 if self.evidence.is_lone or spot.lesion == Lesion.PED else 2
        return len(calls) >= fewest_calls and all(call.disease for call in calls) and self._is_firm(calls)

    def _agreed_on(self, disease: str) -> list[int]:
        evidence = self.evidence
        return [number for number in evidence.slices if self._is_firm(evidence.agreeing_calls(number, disease))]

    def _is_firm(self, calls: Collection[Call]) -> bool:
        """A volume has so many slices that some get unsure calls by chance."""
        return any(call.is_sure or self.evidence.is_lone for call in calls)

    def _is_called_diseased(self, number: int) -> bool:
        """It is if one classifier is sure of a disease, or if each that gives it a class gives it one."""
        calls = self.evidence.calls_on(number)
        diseased = [call for call in calls if call.disease]
        return any(call.is_sure for call in diseased) or 0 < len(diseased) == len(calls)

    def _in_runs(self, numbers: Iterable[int]) -> list[int]:
        """Keep the slices whose neighbour is among them too. A lone scan has no neighbour to ask."""
        among = set(numbers)
        return sorted(number for number in among if self.evidence.is_lone or among & {number - 1, number + 1})


def _is_most(some: Collection[int], numbers: Collection[int]) -> bool:
    return 2 * len(some) > len(numbers)
