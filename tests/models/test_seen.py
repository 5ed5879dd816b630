import hashlib

import pytest

from octreview.domain.scan import Scan
from octreview.models.card import seen_key
from octreview.models.saved import SavedModel
from octreview.models.seen import seen_by, source_of
from octreview.scans.folder import ScanFolder


def folder(*files):
    scans = [Scan(name, patient=patient) for name, patient in files]
    return scans, [hashlib.sha256(scan.path.encode()).hexdigest() for scan in scans]


def test_a_patient_is_known_only_within_the_same_source(starter):
    scans, digests = folder(("a", "70001"), ("b", "70002"))
    source = source_of(scans, digests)
    card = starter.card.model_copy(update={"seen": frozenset(map(seen_key, digests)), "sources": [source]})
    assert seen_by(card, *folder(("a", "70001"), ("new", "70002"), ("other", "70003"))) == [True, True, False]
    assert seen_by(card, *folder(("elsewhere", "70001"), ("new", "70002"))) == [False, False]
    assert "70001" not in source.model_dump_json()
    assert not set(source.patients) & set(source_of(*folder(("c", "70001"), ("d", "70002"))).patients)


@pytest.mark.parametrize("name", ["moe", "cascade"])
def test_a_starter_knows_its_patients_from_few_of_their_files(shared, name):
    root, card = shared / "data" / "kermany", SavedModel.open(name).card
    scans = ScanFolder(root).scans()
    digests = [hashlib.sha256((root / scan.path).read_bytes()).hexdigest() for scan in scans]
    others = [digest if at % 50 == 0 else digest[::-1] for at, digest in enumerate(digests)]
    assert sum(seen_by(card, scans, digests)) == 1400 and seen_by(card, scans, others) == seen_by(card, scans, digests)
