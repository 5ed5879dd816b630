"""These are the only rules for who is the same patient.

A patient's own page joins scans only if their ids are equal. Wherever the question is a leak between subsets or the
width of an interval, it is safer to assume that similar ids are one person, so `canonical_id` applies there.
"""

import re

from octreview.domain.scan import PRINTOUT, STACK, Scan

LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")


def canonical_id(patient: str) -> str:
    """Give one spelling to ids that may be the same person's, such as `P007` and `p7`.

    Cards hold hashes of this, so a change to it would make saved models forget their training patients.
    """
    return LEADING_ZEROS.sub("", patient.casefold())


def person_of(scan: Scan) -> str:
    """Name the person behind a scan for a split or an interval. It is empty if nothing ties the scan to another."""
    if scan.patient:
        return canonical_id(scan.patient)
    if scan.volume and scan.source != STACK:
        return f"volume {scan.volume}"
    if scan.source == PRINTOUT:
        return f"printout {scan.path}"
    return ""
