"""This decides under which names a validation shows its models, classes and subgroups."""

import re
from functools import cached_property

from octreview.analysis.validation.population import SCAN
from octreview.analysis.validation.result import Group, Validation, distinct_names
from octreview.analysis.validation.subgroups import MIXED, NOT_STATED, THE_REST
from octreview.domain.classes import is_known_class
from octreview.domain.patient_id import canonical_id
from octreview.domain.scan import Laterality
from octreview.domain.vocabulary import Vocabulary
from octreview.reports.errors.redaction import Redactor
from octreview.support.tables import plain_name

FEWEST_PATIENTS = 5  # who share a value before it is taken to be no one's own
LONGEST_VALUE = 40  # characters; anything longer is someone's sentence
LONG_NUMBER = re.compile(r"\d{5}|\d\d?[-/.]\w{1,3}[-/.]\d\d")  # an id or a whole date
PERSONAL_COLUMN = re.compile(
    r"name$|patient|subject|initials|birth|^dob$|mrn|nhs|ssn"
    r"|accession|address|street|postcode|zip|phone|mail|note|comment|remark"
    r"|doctor|physician|surgeon|clinician|consultant|nurse|operator|technician|photographer|grader|reader|referre[rd]"
    r"|^family$|(nach|vor|familien)name|geburt|^(pr[eé])?nom(e|bre)?$|naissance|apellido|paciente|nacimiento"
    r"|cognome|paziente|nascita|sobrenome|nascimento|naam$|geboorte"
)
# These say only what a patient is, as in `patient_age`, or name a thing.
TRAIT_COLUMN = re.compile(
    r"(age|sex|gender|group)$"
    r"|^(device|scanner|model|vendor|protocol|site|centre|center|clinic|hospital|study|drug)name$"
)
OUR_WORDS = (MIXED, NOT_STATED, THE_REST, Laterality.RIGHT, Laterality.LEFT)


class Names:
    """Without `identify`, a subgroup whose value could point to a patient gets a number in its place."""

    def __init__(self, validation: Validation, vocabulary: Vocabulary | None = None, identify: bool = True) -> None:
        self.redactor = Redactor(validation.question, vocabulary or Vocabulary(), identify)
        self.models = distinct_names({model: self.redactor.model_name(model) for model in validation.names})
        self.stand_ins: dict[tuple[str, str], str] = {}  # by column and value
        self._validation = validation
        if not identify:
            for column in validation.columns:
                self._hide_some_of(column)

    @property
    def key(self) -> str:
        """This says what the numbered groups stand for. It is for the user's screen, and never for the report."""
        return " ".join(f"{number} of {column} is {value}." for (column, value), number in self.stand_ins.items())

    def group(self, group: Group) -> str:
        return self.stand_ins.get((group.column, group.name), group.name)

    def subgroups(self, column: str, unit: str) -> list[Group]:
        """The numbered groups come last, since their place in the order would hint at their values."""
        numbers = {key: number for number, key in enumerate(self.stand_ins, 1)}
        groups = self._validation.subgroups(column, unit)
        return sorted(groups, key=lambda group: numbers.get((column, group.name), 0))

    def _hide_some_of(self, column: str) -> None:
        hidden = [group for group in self._validation.subgroups(column, SCAN) if not self._may_name(group)]
        hidden.sort(key=lambda group: (-group.size, min(entry.digest for (entry,) in group.members)))
        for number, group in enumerate(hidden, 1):
            self.stand_ins[column, group.name] = f"Group {number}"

    def _may_name(self, group: Group) -> bool:
        if group.name in OUR_WORDS or is_known_class(group.name):
            return True
        column = plain_name(group.column)
        if group.patients < FEWEST_PATIENTS or (PERSONAL_COLUMN.search(column) and not TRAIT_COLUMN.search(column)):
            return False
        if group.is_band:
            return True
        if column == "label":
            return self.redactor.may_show(group.name)
        return len(group.name) <= LONGEST_VALUE and not LONG_NUMBER.search(group.name) and not self._has_id(group.name)

    def _has_id(self, text: str) -> bool:
        return any(canonical_id(word) in self._id_words for word in _words(text))

    @cached_property
    def _id_words(self) -> set[str]:
        """These are the parts of the patients' ids, which may be their names. Short numbers say nothing."""
        patients = {entry.scan.patient for entry in self._validation.question.everything}
        words = {canonical_id(word) for patient in patients for word in _words(patient)}
        return {word for word in words if len(word) > 2}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text)
