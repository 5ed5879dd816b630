"""A backend is used only after it has matched the reference on this computer. The result is remembered."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from octreview.domain.classes import DEFAULT_CLASSES
from octreview.errors import UserError, cause_of, is_out_of_any_memory
from octreview.imaging.depth import Pixels
from octreview.imaging.frames.framing import Framing
from octreview.inference.backends.backend import Backend
from octreview.inference.devices import CPU, describe_processor, device_name
from octreview.inference.notices import announce
from octreview.support.storage import cache_folder, read_text, write_text


class Mismatch(Exception):
    """A backend's results differ from the reference's. The message says in what."""


class DeviceFailed(UserError):
    """Not even the reference works on this GPU."""


def first_proven(candidates: Sequence[Backend], subject: str, compare: Callable[[Backend], object]) -> Backend:
    """Return the first candidate for which `compare` raises nothing, and announce it if it is not the fastest.

    `subject` names the network and the work, so that the result can be found again.
    """
    faults: list[str] = []
    for backend in candidates:
        fault = _fault_of(backend, subject, compare)
        if not fault:
            if faults:
                announce_fallback(candidates[0], faults[0], backend)
            return backend
        faults.append(fault)
    raise DeviceFailed(f"The {device_name(candidates[-1].device)} failed a test against the CPU ({faults[-1]}).")


def announce_fallback(failed: Backend, fault: str, used: Backend) -> None:
    announce(f"The backend '{failed.name}' failed on this computer ({fault}), so the slower '{used.name}' is used.")


def forget_proofs() -> None:
    shutil.rmtree(_proofs_folder(), ignore_errors=True)


def require_close(what: str, difference: float, allowed: float) -> None:
    if not difference <= allowed:  # which NaN fails too
        raise Mismatch(f"{what} differs from the reference by {difference:.2g}, where {allowed:.2g} is allowed")


def relative_difference(found: torch.Tensor, expected: torch.Tensor) -> float:
    found = found.detach().cpu().double()
    expected = expected.detach().cpu().double()
    return float((found - expected).norm() / expected.norm().clamp(min=1e-30))


@cache
def probe_scans(framing: Framing) -> Pixels:
    """Return the small batch that backends are compared on: one drawn scan of each class."""
    from octreview.imaging.drawn.synthetic import (
        synthetic_scan,  # it loads SciPy, which a remembered proof does without
    )

    return np.stack([framing.framed(synthetic_scan(label, seed=1)) for label in DEFAULT_CLASSES])


def _fault_of(backend: Backend, subject: str, compare: Callable[[Backend], object]) -> str:
    """Return why the backend cannot be used, or nothing if it can."""
    if backend == Backend(CPU):
        return ""
    file = _proof_file(backend, subject)
    with suppress(UserError, ValueError, KeyError, TypeError):  # it has not been tried, or the file is damaged
        return json.loads(read_text(file))["fault"]
    fault = ""
    try:
        compare(backend)
    except Exception as error:  # Torch's private operators may change or go in any release.
        if is_out_of_any_memory(error):
            raise  # which says nothing about the backend
        fault = cause_of(error).rstrip(".")
    with suppress(UserError):  # a cache that cannot be written only costs time
        write_text(file, json.dumps({"backend": backend.name, "fault": fault}))
    return fault


def _proof_file(backend: Backend, subject: str) -> Path:
    software = (version("octreview"), torch.__version__, version("timm"))
    key = f"{subject} {backend.name} {software} {describe_processor(backend.device)}"
    return _proofs_folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"


def _proofs_folder() -> Path:
    return cache_folder() / "proofs"
