"""Classify, review and grade retinal OCT B-scans.

`open` lists a folder's patients, series and pixels. `classify`, `measure`, `evaluate` and `train` take paths, arrays or
what `open` lists, and give the answers of the commands. `load_model` and `import_model` give a `Model`.
A mistake raises `UserError`.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# Each library reads these once, when it is imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
os.environ.setdefault("HF_HUB_DISABLE_XET", "1")  # plain HTTP, which can be stopped from a progress callback
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages spare torch most of its page faults on Linux
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or NumPy's idle threads spin on the cores that prediction needs

# `open` is left out, so that `from octreview import *` does not hide Python's own.
__all__ = [
    "Classification",
    "Folder",
    "Measurement",
    "Model",
    "Patient",
    "Results",
    "Run",
    "Scan",
    "Series",
    "UserError",
    "classify",
    "import_model",
    "load_model",
    "measure",
    "train",
]

if TYPE_CHECKING:
    from octreview.api import (
        Classification,
        Folder,
        Measurement,
        Model,
        Patient,
        Results,
        Run,
        Scan,
        Series,
        UserError,
        classify,
        import_model,
        load_model,
        measure,
        train,
    )
    from octreview.api import open as open
else:

    def __getattr__(name: str) -> object:
        """Import the API on first use, so that `import octreview` itself loads no library."""
        if name not in __dir__():
            raise AttributeError(f"module 'octreview' has no attribute {name!r}")
        return getattr(import_module("octreview.api"), name)

    def __dir__() -> list[str]:
        return [*__all__, "open"]
