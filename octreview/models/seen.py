"""Which scans and patients a model was trained or selected on, without its card naming anyone.

A plain hash of a patient's number could be undone by trying every number. So patients are hashed under a key, and the
card holds that key only locked with parts of the training scans' digests that it does not store. Any one of those scans
opens it, which also shows that a folder is of the same source: elsewhere the same number is someone else.
"""

import hashlib
import hmac
from collections.abc import Iterable, Sequence

from octreview.domain.patient_id import canonical_id
from octreview.domain.scan import Scan
from octreview.models.card import Card, Source, seen_key

KEY_DIGITS = 32
MOST_LOCKS = 1024  # enough that nearly any large part of a data set holds one


def source_of(scans: Sequence[Scan], digests: Sequence[str]) -> Source:
    files = sorted(set(digests))
    key = hashlib.sha256("".join(files).encode()).hexdigest()[:KEY_DIGITS]
    locks = {seen_key(digest): _turned(key, digest) for digest in files[:MOST_LOCKS]}
    return Source(locks=locks, patients=sorted(_hashed(key, {scan.patient for scan in scans} - {""}).values()))


def seen_by(card: Card, scans: Sequence[Scan], digests: Sequence[str]) -> list[bool]:
    """For all the scans of a folder, since one of them can show whose the others are."""
    known = [card.has_seen(digest, scan.frame) for scan, digest in zip(scans, digests, strict=True)]
    everyone = {scan.patient for scan in scans} - {""}
    patients = {scan.patient for scan, own in zip(scans, known, strict=True) if own and scan.patient}
    for source in card.sources:
        if opener := next((digest for digest in digests if seen_key(digest) in source.locks), ""):
            hashes, theirs = _hashed(_turned(source.locks[seen_key(opener)], opener), everyone), set(source.patients)
            patients |= {patient for patient in everyone if hashes[patient] in theirs}
    return [own or scan.patient in patients for scan, own in zip(scans, known, strict=True)]


def _turned(key: str, digest: str) -> str:
    """Locks a key, and unlocks it."""
    return f"{int(key, 16) ^ int(digest[-KEY_DIGITS:], 16):0{KEY_DIGITS}x}"


def _hashed(key: str, patients: Iterable[str]) -> dict[str, str]:
    return {
        each: hmac.digest(key.encode(), canonical_id(each).encode(errors="replace"), "sha256")[:8].hex()
        for each in patients
    }
