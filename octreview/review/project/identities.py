"""The project keeps the patients, eyes and dates that readers have stated, with the pixels that they are for."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from octreview.cache import Cache
from octreview.domain.scan import Scan
from octreview.errors import UserError
from octreview.review.project.file import Project
from octreview.review.project.record import now
from octreview.scans.corrections import Identity, StatedIdentity
from octreview.scans.decoding.digests import digests_of
from octreview.scans.decoding.pixel_digests import cached_pixel_digest
from octreview.support.parallel import Progress, no_progress, watched
from octreview.support.storage import storable


def stated_identities(project: Project) -> tuple[StatedIdentity, ...]:
    """Return them from the oldest to the latest, or none if all have been taken back."""
    with project.reading() as database:
        rows = database.execute("SELECT digest, frame, size, path, pixels, value FROM identities ORDER BY id")
        stated = tuple(StatedIdentity._make((*found_by, _parsed(value))) for *found_by, value in rows)
    return stated if any(_standing(stated).values()) else ()


def state_identity(
    project: Project,
    root: Path,
    scans: Sequence[Scan],
    identity: Identity | None,
    reader: str,
    cache: Cache,
    progress: Progress = no_progress,
) -> None:
    """Add to what was stated before or, with None, take all of that back. Unreadable scans are passed over."""
    standing = _standing(stated_identities(project))
    time = now()
    rows = []
    for scan in watched(scans, "Reading scans", len(scans), progress):
        path = root / scan.path
        (digest,) = digests_of([path], cache)
        pixels = cached_pixel_digest(path, scan.frame, cache)
        if digest and pixels:
            value = _stored(standing.get((pixels, scan.frame)), identity) if identity else ""
            rows.append((digest, scan.frame, path.stat().st_size, storable(scan.path), pixels, value, reader, time))
    if not rows:
        raise UserError("None of these scans can be read.")
    with project.writing() as database:
        database.executemany("INSERT INTO identities VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def _standing(stated: Sequence[StatedIdentity]) -> dict[tuple[str, int], Identity | None]:
    return {(one.pixels, one.frame): one.identity for one in stated}


def _stored(*identities: Identity | None) -> str:
    fields = [field for identity in identities if identity for field in identity._asdict().items()]
    return json.dumps({name: value for name, value in fields if value is not None})


@lru_cache(256)
def _parsed(value: str) -> Identity | None:
    return Identity(**json.loads(value)) if value else None
