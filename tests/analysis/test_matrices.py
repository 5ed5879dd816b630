from dataclasses import replace

from made_up import made_up_prediction

from octreview.analysis.cohort import Question, gather
from octreview.analysis.matrices import BY_SCAN, BY_VOLUME, EVERY_LABEL, STAGE_ONE, STAGE_TWO, matrices
from octreview.domain.classes import ClassMap
from octreview.domain.prediction import OPTIC_DISC, OTHER_DISEASE, UNFAMILIAR
from octreview.domain.scan import Scan
from octreview.models.saved import SavedModel
from octreview.review.entry import Entry

CNV, DRUSEN, NORMAL = [0.97, 0.01, 0.01, 0.01], [0.01, 0.01, 0.97, 0.01], [0.01, 0.01, 0.02, 0.96]


def matrices_of(*slices):
    """From (volume, label, probabilities), for the cascade."""
    card, entries = SavedModel.open("cascade").card, []
    for frame, (volume, label, values) in enumerate(slices):
        entries.append(Entry(Scan(volume, frame, volume, label, volume=volume), f"{frame:064x}"))
        if isinstance(values, str):
            entries[-1].declined["m"] = replace(made_up_prediction(card, CNV), call="", status=values)
        elif values:
            entries[-1].predictions["m"] = made_up_prediction(card, values)
    found = matrices(gather(Question(entries, entries, {"m": card}, {"m": ClassMap(card.classes, {})}, "m")))
    return {name: {cell: len(own) for cell, own in matrix.cells.items()} for name, matrix in found.items()}


def test_only_whole_volumes_with_one_label_count_and_one_stray_slice_does_not_call_them():
    found = matrices_of(
        *[("whole", "DRUSEN", values) for values in (NORMAL, DRUSEN, DRUSEN, CNV)],
        *[("two labels", label, CNV) for label in ("CNV", "NORMAL")],
        *[("unfinished", "CNV", values) for values in (NORMAL, NORMAL, None)],
    )
    assert found[BY_VOLUME] == {("DRUSEN", "DRUSEN"): 1}


def test_a_volume_is_whole_without_its_slices_through_the_disc():
    found = matrices_of(*[("wide", "DRUSEN", values) for values in (NORMAL, DRUSEN, DRUSEN, OPTIC_DISC)])
    assert found[BY_VOLUME] == {("DRUSEN", "DRUSEN"): 1}


def test_stage_two_is_judged_on_diseased_scans_whatever_stage_one_said():
    found = matrices_of(("a", "DRUSEN", NORMAL), ("b", "DRUSEN", CNV), ("c", "NORMAL", CNV))
    assert found[STAGE_ONE] == {("ABNORMAL", "NORMAL"): 1, ("ABNORMAL", "ABNORMAL"): 1, ("NORMAL", "ABNORMAL"): 1}
    assert found[STAGE_TWO] == {("DRUSEN", "DRUSEN"): 1, ("DRUSEN", "CNV"): 1}


def test_another_disease_and_a_refusal_have_columns_of_their_own_and_the_first_is_abnormal():
    found = matrices_of(("a", "DME", OTHER_DISEASE), ("b", "DME", UNFAMILIAR), ("c", "RVO", NORMAL), ("d", "", CNV))
    assert found[BY_SCAN] == found[STAGE_TWO] == {("DME", "other"): 1, ("DME", "unfamiliar"): 1}
    assert found[STAGE_ONE] == {("ABNORMAL", "ABNORMAL"): 1, ("ABNORMAL", "unfamiliar"): 1}
    assert found[EVERY_LABEL] == found[BY_SCAN] | {("RVO", "NORMAL"): 1}
