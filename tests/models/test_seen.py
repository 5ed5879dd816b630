import hashlib

from octreview.models.card import seen_key
from octreview.models.seen import seen_by, source_of
from octreview.scans.scan import Scan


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
