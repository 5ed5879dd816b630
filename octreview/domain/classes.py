"""Classes are what models and readers tell apart. A label that a model does not know can be mapped onto its own."""

from collections.abc import Collection, Mapping, Sequence

from octreview.errors import UserError

NORMAL, ABNORMAL = "NORMAL", "ABNORMAL"
DEFAULT_CLASSES = ("CNV", "DME", "DRUSEN", NORMAL)
USUAL_MAPPINGS = {"AMD": ("CNV", "DRUSEN"), "CNV": ("AMD",), "DRUSEN": ("AMD",), "HEALTHY": ("NORMAL",)}


def class_of(label: str, classes: Collection[str]) -> str:
    """Return the label, except that a model of just normal against abnormal takes every disease as abnormal."""
    is_disease = label not in ("", NORMAL)
    if is_disease and len(classes) == 2 and set(classes) == {ABNORMAL, NORMAL}:
        return ABNORMAL
    return label


class ClassMap:
    """A label that stands for several of a model's classes joins them, for labels and calls alike: with AMD = CNV or
    DRUSEN, scoring has the one class AMD. Picking whichever of the two was called would flatter both."""

    def __init__(self, classes: Sequence[str], mapping: Mapping[str, Sequence[str]]) -> None:
        self._known = classes
        own = {label: set(calls) for label, calls in mapping.items() if label not in classes and {*calls} <= {*classes}}
        self._joined: dict[str, str] = {}
        for label, calls in own.items():
            if len(calls) > 1 and not calls <= self._joined.keys():
                self._joined |= dict.fromkeys(calls, label)
        for label, calls in own.items():
            if len({self._joined.get(call, call) for call in calls}) > 1:
                raise UserError(f"{label} and another label share some of their classes but not all. Map them alike.")
        self._joined |= {label: self._joined.get(min(calls), min(calls)) for label, calls in own.items() if calls}
        self.classes = list(dict.fromkeys(map(self.of, classes)))

    def of(self, name: str) -> str:
        """The class that a label or call is scored as; itself if there is none."""
        return self._joined.get(name) or class_of(name, self._known)


def parse_mapping(settings: Sequence[str]) -> dict[str, tuple[str, ...]]:
    mapping = {}
    for setting in settings:
        label, _, calls = setting.upper().partition("=")
        mapping[label.strip()] = tuple(filter(None, map(str.strip, calls.split(","))))
        if not label.strip() or not mapping[label.strip()]:
            raise UserError(f"--map takes LABEL=CLASS or LABEL=CLASS,CLASS, as in AMD=CNV,DRUSEN; not {setting!r}.")
    return mapping
