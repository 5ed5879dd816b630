"""A project has its own findings, each with a colour, a key and the number that it has in exported masks."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field, ValidationError, model_validator

from octreview.domain.outline import Lesion, MaskClass
from octreview.errors import UserError, cause_of
from octreview.models.card import Strict
from octreview.review.project.file import Project

SETTING = "findings"
LONGEST_NAME = 80
HIGHEST_NUMBER = 254  # the next marks the slices of an exported volume that have no mask
KEYS = "123456789"  # each is pressed with Alt


class Finding(Strict):
    name: str = Field(min_length=1, max_length=LONGEST_NAME)
    number: int = Field(ge=1, le=HIGHEST_NUMBER)
    colour: str = Field(default="", pattern=r"^(#[0-9a-fA-F]{6})?$")  # empty for the one that its name has everywhere
    key: str = Field(default="", pattern=r"^[1-9]?$")
    lesion: Lesion | None = None  # what its masks are measured as

    @property
    def mask_class(self) -> MaskClass:
        return MaskClass(self.name, self.lesion)


class Findings(Strict):
    items: tuple[Finding, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _has_nothing_twice(self) -> Self:
        for field in ("name", "number", "key"):
            values = [str(value).casefold() for finding in self.items if (value := getattr(finding, field))]
            if twice := next((value for value in values if values.count(value) > 1), ""):
                raise ValueError(f"two findings have the {field} {twice}")
        return self

    @property
    def names(self) -> list[str]:
        return [finding.name for finding in self.items]

    def named(self, name: str) -> Finding | None:
        return next((finding for finding in self.items if finding.name.casefold() == name.casefold()), None)

    def including(self, mask_classes: Iterable[MaskClass]) -> "Findings":
        """Add those that are missing, each with the next number and the first free key."""
        findings = self
        for name, lesion in mask_classes:
            if findings.named(name) is None:
                number = max(finding.number for finding in findings.items) + 1
                taken = {finding.key for finding in findings.items}
                key = next((key for key in KEYS if key not in taken), "")
                added = {"name": name, "number": number, "key": key, "lesion": lesion}
                findings = checked_findings([*findings.items, added])
        return findings


# The first three numbers are the segmenter's.
DEFAULT_FINDINGS = Findings(
    items=(
        Finding(name="drusen", number=4, key="4", lesion=Lesion.PED),
        Finding(name="intraretinal fluid", number=1, key="1", lesion=Lesion.IRF),
        Finding(name="subretinal fluid", number=2, key="2", lesion=Lesion.SRF),
        Finding(name="PED", number=5, key="5", lesion=Lesion.PED),
        Finding(name="drusen or PED", number=3, key="3", lesion=Lesion.PED),
    )
)


def checked_findings(items: Iterable[object]) -> Findings:
    try:
        return Findings.model_validate({"items": tuple(items)})
    except ValidationError as error:
        raise UserError(f"These findings cannot be used: {cause_of(error)}.") from error


def findings_of(project: Project) -> Findings:
    stored = project.setting(SETTING)
    return Findings.model_validate_json(stored) if stored else DEFAULT_FINDINGS


def save_findings(project: Project, findings: Findings) -> None:
    project.set_setting(SETTING, findings.model_dump_json())


def add_findings(project: Project, mask_classes: Iterable[MaskClass]) -> Findings:
    """Return the project's findings as they are on disk, after adding any of these that it lacks."""
    before = findings_of(project)
    after = before.including(mask_classes)
    if after != before:
        save_findings(project, after)
    return after
