"""Classes are what models and readers tell apart. A label that a model does not know can be mapped onto its own."""

import re
from collections.abc import Collection, Mapping, Sequence

from octreview.errors import UserError

NORMAL, ABNORMAL = "NORMAL", "ABNORMAL"
CNV, DME, DRUSEN = "CNV", "DME", "DRUSEN"
DEFAULT_CLASSES = (CNV, DME, DRUSEN, NORMAL)
HEALTHY_CLASSES = frozenset({NORMAL, "HEALTHY", "CONTROL", "NO"})
USUAL_MAPPINGS = {"AMD": ("CNV", "DRUSEN"), "CNV": ("AMD",), "DRUSEN": ("AMD",), "HEALTHY": ("NORMAL",)}
# These name a diagnosis or a finding, and so cannot give away a patient.
KNOWN_CLASSES = frozenset(
    {
        *DEFAULT_CLASSES,
        *(ABNORMAL, "HEALTHY", "CONTROL", "NO", "OTHER", "UNGRADABLE"),
        *("AMD", "ARMD", "NAMD", "WET AMD", "DRY AMD", "EARLY AMD", "INTERMEDIATE AMD", "LATE AMD", "NEOVASCULAR AMD"),
        *("GA", "GEOGRAPHIC ATROPHY", "ATROPHY", "MNV", "PCV", "PED", "IRF", "SRF", "FLUID"),
        *("DR", "NPDR", "PDR", "DMO", "DIABETIC RETINOPATHY", "DIABETIC MACULAR EDEMA", "DIABETIC MACULAR OEDEMA"),
        *("CME", "CMO", "MACULAR EDEMA", "MACULAR OEDEMA", "RAO", "BRAO", "CRAO", "RVO", "BRVO", "CRVO"),
        *("CSR", "CSC", "CSCR", "PACHYCHOROID", "MACTEL", "MYOPIA", "UVEITIS", "GLAUCOMA", "RP", "RD"),
        *("ERM", "EPIRETINAL MEMBRANE", "MH", "FTMH", "MACULAR HOLE", "VID", "VMT", "PVD", "RETINOSCHISIS"),
    }
)
# A model of the optic disc could have these too.
NOT_ONLY_MACULAR = frozenset({*HEALTHY_CLASSES, "OTHER", "UNGRADABLE", "GLAUCOMA", "MYOPIA"})


def is_known_class(label: str) -> bool:
    """Tell whether a label is a usual diagnosis. Any other may be free text, or the name of a patient."""
    return re.sub(r"[_-]", " ", label.upper()) in KNOWN_CLASSES


def has_macular_class(classes: Collection[str]) -> bool:
    """Tell whether a model with these classes is surely one of the macula."""
    return any(is_known_class(name) and name.upper() not in NOT_ONLY_MACULAR for name in classes)


def class_of(label: str, classes: Collection[str]) -> str:
    """Return the label, except that a model of just normal against abnormal takes every disease as abnormal."""
    if label and len(classes) == 2 and set(classes) == {ABNORMAL, NORMAL}:
        return NORMAL if label in HEALTHY_CLASSES else ABNORMAL
    return label


class ClassMap:
    """It says which class each label and each of a model's calls is scored as.

    A label that stands for several of the model's classes joins them, for labels and calls alike: with AMD = CNV or
    DRUSEN, scoring has the one class AMD. Picking whichever of the two was called would flatter both.
    """

    def __init__(self, classes: Sequence[str], mapping: Mapping[str, Sequence[str]]) -> None:
        self._model_classes = classes
        applicable = {
            label: set(calls)
            for label, calls in mapping.items()
            if label not in classes and calls and set(calls) <= set(classes)
        }
        joined: dict[str, str] = {}  # for each joined call, the label that names the joint class
        for label, calls in applicable.items():
            if len(calls) > 1 and not calls <= joined.keys():
                joined |= dict.fromkeys(calls, label)
        self._scored_as = dict(joined)
        for label, calls in applicable.items():
            targets = {joined.get(call, call) for call in calls}
            if len(targets) > 1:
                raise UserError(f"{label} and another label share some of their classes but not all. Map them alike.")
            self._scored_as[label] = targets.pop()
        self.classes = list(dict.fromkeys(map(self.of, classes)))

    def of(self, name: str) -> str:
        """Return the class that a label or call is scored as, or the name itself if there is none."""
        return self._scored_as.get(name) or class_of(name, self._model_classes)


def parse_mapping(settings: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Read settings such as `AMD=CNV,DRUSEN`."""
    mapping = {}
    for setting in settings:
        label, _, listed = setting.upper().partition("=")
        calls = tuple(call.strip() for call in listed.split(",") if call.strip())
        if not label.strip() or not calls:
            raise UserError(f"--map takes LABEL=CLASS or LABEL=CLASS,CLASS, as in AMD=CNV,DRUSEN; not {setting!r}.")
        mapping[label.strip()] = calls
    return mapping
