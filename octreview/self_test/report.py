"""This module runs the checks, and words their results without anything private."""

import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import torch

from octreview.errors import UserError, cause_of
from octreview.inference.backends.proof import Mismatch, forget_proofs
from octreview.inference.devices import CPU, choose_device, device_name
from octreview.inference.notices import listening
from octreview.models.pretrained import weights_folder
from octreview.models.saved import STARTERS
from octreview.self_test.outlining import check_segmenter
from octreview.self_test.prediction import OTHER_BACKBONES, check_backbone, check_starter
from octreview.self_test.training import check_run, check_updates
from octreview.support.storage import shipped_folder

Show = Callable[[str], object]


def run_self_test(device_choice: str, show: Show) -> bool:
    """Show each result as it comes, and return whether all is well."""
    for line in _describe_computer():
        show(line)
    try:
        with listening(lambda notice: show(f"Fallback: {notice}")):
            device = choose_device(device_choice)
    except UserError as error:
        show(f"FAULT  {error}")
        return False
    show(f"Device: {device_name(device)}\n")
    forget_proofs()  # what this check finds would otherwise not reach a user whose earlier proofs say differently
    with _scratch_home() as scratch:
        checks = {f"Starter {name}": partial(check_starter, name, device) for name in STARTERS}
        checks["Starter segmenter"] = partial(check_segmenter, device)
        checks |= {f"Backbone {name}": partial(check_backbone, name, device, scratch) for name in OTHER_BACKBONES}
        checks["Training updates"] = partial(check_updates, device)
        checks["A whole run"] = partial(check_run, device, scratch)
        results = [_run_check(title, check, scratch, show) for title, check in checks.items()]
    faults = results.count(False)
    show(f"\n{faults} of {len(results)} checks found a fault." if faults else "\nNo fault was found.")
    return not faults


def _describe_computer() -> list[str]:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("octreview", "torch", "timm", "numpy", "pillow"))
    cpu_name = torch.cpu.get_capabilities().get("cpu_name", device_name(CPU))
    return [
        f"{libraries}, Python {platform.python_version()}",
        f"{platform.system()} {platform.machine()}, {cpu_name}, {torch.backends.cpu.get_cpu_capability()}, "
        f"{torch.get_num_threads()} threads, CUDA {torch.version.cuda or 'not built in'}",
    ]


@contextmanager
def _scratch_home() -> Iterator[Path]:
    """With an empty cache, every backend is proved afresh, and nothing is left behind."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folders = {"OCTREVIEW_HOME": scratch, "OCTREVIEW_WEIGHTS": str(weights_folder())}
        with patch.dict(os.environ, folders):
            yield Path(scratch)


def _run_check(title: str, check: Callable[[], str], scratch: Path, show: Show) -> bool:
    """A fallback counts as a fault: the answers are right, but something on this computer is not."""
    faults: list[str] = []
    findings = []
    with listening(faults.append):
        try:
            findings.append(check())
        except (Mismatch, UserError) as error:
            faults.append(str(error))
        except Exception as error:
            faults.append(f"{type(error).__name__}: {cause_of(error)}")
    lines = "\n       ".join([*findings, *faults])
    verdict = "FAULT" if faults else "ok"
    show(_without_paths(f"{verdict:6} {title}: {lines}", scratch))
    return not faults


def _without_paths(text: str, scratch: Path) -> str:
    """An error may name a file, whose path may name the user."""
    folders = (scratch, weights_folder(), shipped_folder("resources").parent, Path(sys.prefix), Path.home())
    for folder in folders:
        if folder != folder.parent:  # a container's home can be the root
            text = text.replace(str(folder), "…")
    return text
