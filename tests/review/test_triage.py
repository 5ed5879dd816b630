"""The rule that gives a series its verdict, on phantoms and made-up calls."""

from functools import cache

import pytest
from phantoms import MIDDLE, Phantom, dome, macula, radial, raster

from octreview.anatomy.signs import signs_of
from octreview.domain.classes import DEFAULT_CLASSES
from octreview.domain.outline import Lesion
from octreview.review.measuring.measurement import measure_series
from octreview.review.triage.evidence import Call, Classifier, Evidence
from octreview.review.triage.rule import verdict_on

SLICES = 25  # a quarter of a millimetre apart
RASTER = tuple(raster(SLICES))
NAMES = {"C": "CNV", "D": "DME", "R": "DRUSEN", "N": "NORMAL", "E": "ERM", "A": "ABNORMAL", "M": "AMD", "H": "HEALTHY"}
NAMES["X"] = "OTHER"
NO_CLASS = {"?": "unfamiliar", "O": "optic disc", ".": ""}
ASIDE = (6.5, 2.375)  # between slices 4 and 5, counted from 1
EYES = {
    "healthy": Phantom(),
    "wet": Phantom(lesions={Lesion.SRF: dome(ASIDE, 0.3, 60)}),
    "central cysts": Phantom(lesions={Lesion.IRF: dome(MIDDLE, 0.6, 80)}),
    "cysts aside": Phantom(lesions={Lesion.IRF: dome(ASIDE, 0.3, 60)}),
    "one cyst": Phantom(lesions={Lesion.IRF: dome((6.5, 2.5), 0.1, 40)}),
    "drusen": Phantom(lesions={Lesion.PED: dome(MIDDLE, 1, 50)}),
    "drusen, wet aside": Phantom(lesions={Lesion.PED: dome(MIDDLE, 1, 50), Lesion.SRF: dome(ASIDE, 0.3, 60)}),
    "no pit": Phantom(macula(pit_um=0)),
    "no pit, cysts aside": Phantom(macula(pit_um=0), {Lesion.IRF: dome(ASIDE, 0.3, 60)}),
    "thick": Phantom(lambda x, y: macula()(x, y) + 120),
    "thin": Phantom(lambda x, y: macula()(x, y) - 90),
}


@cache
def signs(eye, stated=True, positions=RASTER):
    measurement = measure_series(*EYES[eye].scanned(positions, stated=stated))
    return signs_of(measurement.retina.slices, [""] * len(positions), measurement.grid)


def lone(eye):
    return signs(eye, False, tuple(raster(1, height=0)))


def calls(letters="", start=0, rest="N"):
    """A capital is a sure call and a small letter an unsure one. `start` counts from 0."""
    return (rest * start + letters).ljust(SLICES, rest)


def classifier(name, letters, classes=DEFAULT_CLASSES):
    def call(letter):
        if letter in NO_CLASS:
            return Call(status=NO_CLASS[letter])
        return Call(NAMES[letter.upper()], "ok" if letter.isupper() else "unsure")

    return Classifier(name, classes, tuple(map(call, letters)))


def judged(outlines, *by_model, **facts):
    models = [classifier(f"M{n}", said) if isinstance(said, str) else said for n, said in enumerate(by_model, 1)]
    count = len(models[0].calls) if models else len(outlines.declined)
    return verdict_on(Evidence(("",) * count, tuple(models), outlines)._replace(**facts))


def test_a_membrane_that_both_models_call_another_disease_is_no_oedema():
    classes = (*DEFAULT_CLASSES, "OTHER")
    models = [classifier(name, calls(rest="X"), classes) for name in ("MoE", "Cascade")]
    verdict = judged(signs("no pit, cysts aside"), *models)
    assert verdict.name == "OTHER" and verdict.reason.endswith("both models say another disease")


def outcome(*arguments, **facts):
    verdict = judged(*arguments, **facts)
    return verdict.name, verdict.urgency


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize(
    ("eye", "first", "second", "expected"),
    [
        ("healthy", calls(), calls(), ("NORMAL", 5)),
        ("healthy", calls(), calls("C", 3), ("NORMAL", 5)),
        ("healthy", calls("C", 3), calls("C", 3), ("NORMAL", 4)),
        ("healthy", calls("???????"), calls("?D?????dd"), ("NORMAL", 5)),
        ("healthy", calls("??"), calls("DD"), ("NORMAL", 4)),
        ("healthy", calls(), calls("DDD", 3), ("NORMAL", 4)),
        ("healthy", calls(rest="n"), calls(), ("NORMAL", 4)),
        ("healthy", calls("CC", 3), calls("Cc", 3), ("CNV", 1)),
        ("healthy", calls(), calls(rest="D"), ("OTHER", 2)),
        ("healthy", calls(), calls(rest="R"), ("OTHER", 3)),
        ("healthy", calls(rest="D"), calls(rest="D"), ("OTHER", 2)),
        ("one cyst", calls(), calls("D", 4), ("NORMAL", 4)),
        ("one cyst", calls("D", 4), calls("D", 4), ("DME", 2)),
        ("wet", calls("cc", 3), calls(), ("CNV", 1)),
        ("wet", calls(), calls(), ("OTHER", 1)),
        ("wet", calls("DD", 3), calls("DD", 3), ("OTHER", 1)),
        ("central cysts", calls("ddd", 11), calls("dCd", 11), ("DME", 1)),
        ("cysts aside", calls("DD", 3), calls("DD", 3), ("DME", 2)),
        ("drusen", calls(), calls(), ("DRUSEN", 3)),
        ("drusen", calls(rest="R"), calls("CC", 12, "R"), ("DRUSEN", 3)),
        ("drusen", calls("CC", 12, "R"), calls("CC", 12, "R"), ("DRUSEN", 2)),
        ("drusen", calls(rest="C"), calls(rest="C"), ("CNV", 1)),
        ("drusen, wet aside", calls("C", 3, "R"), calls(rest="R"), ("CNV", 1)),
        ("drusen, wet aside", calls(rest="R"), calls(rest="R"), ("DRUSEN", 2)),
        ("no pit", calls(), calls(), ("OTHER", 2)),
        ("no pit, cysts aside", calls(rest="D"), calls(rest="D"), ("OTHER", None)),
    ],
)
def test_a_volume_gets_one_verdict_with_or_without_its_geometry(eye, first, second, expected, stated):
    name, urgency = expected
    if urgency is None:  # only microns show that its centre is thick as well
        urgency = 1 if stated else 2
    assert outcome(signs(eye, stated), first, second) == (name, urgency)


@pytest.mark.parametrize(("eye", "words"), [("thick", "Centre thickened to 3"), ("thin", "Centre thinned to 1")])
def test_an_abnormal_thickness_is_no_normal(eye, words):
    verdict = judged(signs(eye), calls(), calls())
    assert (verdict.name, verdict.urgency) == ("OTHER", 2) and verdict.reason.startswith(words)


def test_a_radial_scan_and_a_few_slices_beside_the_fovea_have_not_lost_their_pit():
    assert outcome(signs("healthy", True, tuple(radial(12))), "N" * 12) == ("NORMAL", 5)
    assert outcome(signs("healthy", False, tuple(raster(SLICES)[:5])), "N" * 5) == ("NORMAL", 5)


def test_the_reason_is_in_a_clinicians_words_and_the_telling_slice_shows_the_lesion():
    wet = judged(signs("wet"), calls("CC", 3), calls("CC", 3))
    assert wet.reason == "Subretinal fluid on slices 4–5; both models say CNV" and wet.telling_slice in (3, 4)
    oedema = judged(signs("central cysts"), calls("DDD", 11), calls())
    assert oedema.reason.startswith("Intraretinal fluid on slices 11–15, involving the centre; ")
    assert oedema.reason.endswith("; M1 says DME, M2 says NORMAL") and oedema.telling_slice == 12
    assert judged(signs("drusen, wet aside"), calls(rest="C")).telling_slice in (3, 4)
    assert judged(None, calls("CCC", 20)).telling_slice == 20


@pytest.mark.parametrize("stated", [True, False])
def test_a_normal_eye_is_told_by_its_fovea(stated):
    series, outcomes = Phantom(macula((4.5, 4))).scanned(raster(SLICES), stated=stated)
    measurement = measure_series(series, outcomes)
    assert judged(signs_of(measurement.retina.slices, [""] * SLICES, measurement.grid), calls()).telling_slice == 10


@pytest.mark.parametrize(
    ("eye", "by_model", "expected"),
    [
        ("healthy", "NN", ("NORMAL", 5)),
        ("healthy", "nN", ("NORMAL", 4)),
        ("healthy", "dN", ("NORMAL", 4)),
        ("healthy", "ND", ("OTHER", 2)),
        ("healthy", "DD", ("OTHER", 2)),
        ("healthy", "rR", ("DRUSEN", 3)),
        ("healthy", "??", ("", 4)),
        ("healthy", "OO", ("", 4)),
        ("central cysts", "dd", ("DME", 1)),
        ("central cysts", "??", ("", 1)),
        ("drusen", "RC", ("DRUSEN", 2)),
    ],
)
def test_a_lone_scan_gets_a_verdict_too(eye, by_model, expected):
    assert outcome(lone(eye), *by_model) == expected


def test_a_series_that_is_half_seen_never_passes_as_normal():
    waiting = judged(signs("healthy"), calls(), calls("."))
    assert (waiting.name, waiting.urgency) == ("", 4) and waiting.reason.endswith("waiting for M2")
    assert outcome(None, calls(), awaits_outlines=True) == ("", 4)
    assert outcome(None, calls("???")) == outcome(None, calls("??", 12)) == ("", 4)
    assert outcome(None, calls("?")) == ("NORMAL", 4)
    damaged = judged(None, calls("..."), problems=("it is cut short",) * 3 + ("",) * 22)
    assert (damaged.name, damaged.reason) == ("", "M1 says NORMAL; unreadable on slices 1–3")
    assert outcome(None, calls("CC", rest="."), calls(rest="."), awaits_outlines=True) == ("CNV", 1)


def test_what_is_no_macula_gets_no_verdict_but_a_reason():
    assert judged(None, calls("O" * 7, 9)).reason == "A scan of the optic disc, not of the macula"
    assert judged(None, ".", not_macula="circle scan").reason == "A circle scan, not of the macula"
    assert judged(None, "?").reason.startswith("Unfamiliar")
    assert judged(None, ".", problems=("the file is empty",)).reason == "Cannot be read: the file is empty"
    assert outcome(signs("wet"), calls("O" * 7, 9, "C")) == ("", 4)


def test_it_does_without_a_segmenter_or_without_a_classifier():
    assert outcome(None, calls("DD", 12), calls("Dd", 12)) == ("DME", 1)
    assert outcome(None, calls(), calls(rest="D")) == ("OTHER", 2)
    mixed = judged(None, calls("CC", 3, "R"))
    assert (mixed.name, mixed.telling_slice) == ("CNV", 4) and mixed.reason.endswith("also called CNV on slices 4–5")
    assert outcome(None, calls("C", 12)) == ("NORMAL", 4)
    assert [outcome(signs(eye)) for eye in ("wet", "drusen", "healthy")] == [("OTHER", 1), ("OTHER", 3), ("NORMAL", 4)]


def test_a_users_own_classes_are_verdicts():
    membranes = classifier("Own", calls("EE", 12, "H"), ("ERM", "HEALTHY"))
    assert outcome(signs("healthy"), membranes) == outcome(signs("healthy"), calls(), membranes) == ("ERM", 2)
    assert outcome(signs("healthy"), classifier("Own", calls(rest="H"), membranes.classes)) == ("NORMAL", 5)
    screening = classifier("Own", calls("AA", 3), ("ABNORMAL", "NORMAL"))
    assert outcome(None, screening, calls("CC", 3)) == ("CNV", 1)
    assert outcome(None, screening, calls()) == ("NORMAL", 4)
    assert outcome(signs("drusen"), classifier("Own", calls(), ("AMD", "DME", "NORMAL"))) == ("AMD", 2)


def test_a_verdict_says_whose_corrections_it_rests_on():
    verdict = judged(signs("wet")._replace(corrected_by=("Ann",)), calls("CC", 3))
    assert verdict.reason.endswith("; outlines corrected by Ann")
