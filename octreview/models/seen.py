"""This is the one rule for which scans and patients a model was trained or selected on.

A card recognises a scan by its file's digest or by the sketch of its speckle, and neither shows a picture.

A plain hash of a patient's number could be undone by trying every number. So patients are hashed under a key, and the
card holds that key only locked with parts of the training scans' digests and fingerprints that it does not store. Any
one of those scans, or a near-copy of it, opens a lock. That also shows that a folder is of the same source, since
elsewhere the same number is someone else.
"""

import hashlib
import hmac
from collections.abc import Collection, Iterable, Sequence

from octreview.cache import Cache
from octreview.domain.patient_id import canonical_id, person_of
from octreview.domain.prediction import Outcome, TrainingMatch
from octreview.domain.scan import Scan
from octreview.imaging.fingerprint import Fingerprint, SketchIndex
from octreview.models.card import FORMAT, KEY_BYTES, Card, CopyLock, Source, seen_key
from octreview.scans.decoding.digests import digests_of
from octreview.scans.folder import ScanFolder
from octreview.scans.near_duplicates import fingerprints_of
from octreview.support.parallel import Progress, no_progress

KEY_DIGITS = 2 * KEY_BYTES
HASH_DIGITS = 16  # of a patient's hash, and of a lock's check
MOST_LOCKS = 1024  # enough that nearly any large part of a data set holds one


def with_training_scans(
    card: Card,
    scans: Sequence[Scan],
    digests: Sequence[str],
    fingerprints: Sequence[Fingerprint],
    partly_used: Collection[str] = (),
) -> Card:
    """Return a copy of the card that also remembers these scans and their patients.

    `partly_used` has the digests of files with other frames, such as test scans, that the model did not learn from.
    """
    keys = {
        seen_key(digest, scan.frame if digest in partly_used else None)
        for scan, digest in zip(scans, digests, strict=True)
    }
    sources = [source_of(scans, digests, fingerprints), *card.sources]
    return card.model_copy(update={"format": FORMAT, "seen": card.seen | keys, "sources": sources})


def source_of(scans: Sequence[Scan], digests: Sequence[str], fingerprints: Sequence[Fingerprint]) -> Source:
    """Describe a set of training scans for a card. A scan without a fingerprint is recognised only by its file."""
    files = sorted(set(digests))
    key = hashlib.sha256("".join(files).encode()).hexdigest()[:KEY_DIGITS]
    locks = {seen_key(digest): _xor(key, digest[-KEY_DIGITS:]) for digest in files[:MOST_LOCKS]}
    digest_by_fingerprint = dict(zip(fingerprints, digests, strict=False))
    # Scans whose files have a lock come first, so that their copies get one too. The order tells nothing else.
    ordered = sorted(
        filter(None, digest_by_fingerprint),
        key=lambda fingerprint: (seen_key(digest_by_fingerprint[fingerprint]) not in locks, fingerprint),
    )
    return Source(
        locks=locks,
        patients=sorted({_hash_patient(key, scan.patient) for scan in scans if scan.patient}),
        sketches=[fingerprint.sketch.hex() for fingerprint in ordered],
        copy_locks=[_lock(key, fingerprint) for fingerprint in ordered[:MOST_LOCKS]],
    )


class CopyMatcher:
    """It tells from a scan's fingerprint whether a model learned from that picture."""

    def __init__(self, card: Card) -> None:
        self._sources = [source for source in card.sources if source.sketches]
        self._indices = [SketchIndex(map(bytes.fromhex, source.sketches)) for source in self._sources]
        described = "".join(source.model_dump_json() for source in self._sources)
        self.identity = hashlib.sha256(described.encode()).hexdigest()  # for the keys of cached matches

    def match(self, fingerprint: Fingerprint | None) -> TrainingMatch | None:
        if not fingerprint:
            return None
        found = False
        keys = set()
        for source, index in zip(self._sources, self._indices, strict=True):
            for position in index.find(fingerprint.sketch):
                found = True
                if position < len(source.copy_locks):
                    keys.add(_unlock(source.copy_locks[position], fingerprint))
        return TrainingMatch(tuple(sorted(keys - {""}))) if found else None


def is_training_scan(card: Card, outcome: Outcome) -> bool:
    """Tell whether the model learned from this very scan, or from one that it is a near-copy of."""
    return outcome.match is not None or card.has_seen(outcome.digest, outcome.scan.frame)


def seen_by(
    card: Card,
    scans: Sequence[Scan],
    digests: Sequence[str],
    matches: Sequence[TrainingMatch | None],
) -> list[bool]:
    """Tell for each scan whether the model learned from it or from its patient.

    Give all the scans of a folder, since one of them can show whose the others are. `matches` come from the model's
    predictions or from a `CopyMatcher`.
    """
    learned = [
        match is not None or card.has_seen(digest, scan.frame)
        for scan, digest, match in zip(scans, digests, matches, strict=True)
    ]
    people = {person_of(scan) for scan, is_learned in zip(scans, learned, strict=True) if is_learned}
    people.discard("")
    hashes = {patient for source in card.sources for patient in source.patients}
    patients = {scan.patient for scan in scans if scan.patient}
    for key in _unlocked_keys(card, digests, matches):
        people.update(canonical_id(patient) for patient in patients if _hash_patient(key, patient) in hashes)
    return [is_learned or person_of(scan) in people for scan, is_learned in zip(scans, learned, strict=True)]


def seen_in_folder(
    card: Card, folder: ScanFolder, scans: Sequence[Scan], cache: Cache, progress: Progress = no_progress
) -> list[bool]:
    """Do what `seen_by` does, for scans that have no predictions. Only new content is decoded."""
    digests = digests_of([folder.root / scan.path for scan in scans], cache)
    return seen_by(card, scans, digests, matches_of(card, fingerprints_of(folder, scans, cache, progress)))


def matches_of(card: Card, fingerprints: Iterable[Fingerprint]) -> list[TrainingMatch | None]:
    return list(map(CopyMatcher(card).match, fingerprints))


def _unlocked_keys(card: Card, digests: Sequence[str], matches: Iterable[TrainingMatch | None]) -> set[str]:
    keys = {key for match in matches if match for key in match.source_keys}
    for source in card.sources:
        for digest in digests:
            if seen_key(digest) in source.locks:
                keys.add(_xor(source.locks[seen_key(digest)], digest[-KEY_DIGITS:]))
                break
    return keys


def _lock(key: str, fingerprint: Fingerprint) -> CopyLock:
    pad, check = _pad_and_check(fingerprint.secret, fingerprint.strong_mask)
    return CopyLock(mask=fingerprint.strong_mask.hex(), locked_key=_xor(key, pad), check=check)


def _unlock(lock: CopyLock, fingerprint: Fingerprint) -> str:
    """Return the key, or nothing if the copy has lost one of the bits that it was locked with."""
    pad, check = _pad_and_check(fingerprint.secret, bytes.fromhex(lock.mask))
    return _xor(lock.locked_key, pad) if check == lock.check else ""


def _pad_and_check(secret: bytes, mask: bytes) -> tuple[str, str]:
    chosen = (int.from_bytes(secret) & int.from_bytes(mask)).to_bytes(len(mask))
    digest = hashlib.sha256(mask + chosen).hexdigest()
    return digest[:KEY_DIGITS], digest[-HASH_DIGITS:]


def _xor(key: str, pad: str) -> str:
    """Lock a key with a pad, or unlock it again."""
    return f"{int(key, 16) ^ int(pad, 16):0{KEY_DIGITS}x}"


def _hash_patient(key: str, patient: str) -> str:
    return hmac.digest(key.encode(), canonical_id(patient).encode(errors="replace"), "sha256").hex()[:HASH_DIGITS]
