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

_NAMES_BY_MODULE = {
    "api.classifying": ("Classification", "Classifications", "classify"),
    "api.evaluating": ("evaluate",),
    "api.evaluation": ("Confusion", "ErrorCase", "Evaluation"),
    "api.folder": ("Folder", "Patient", "Scan", "Series", "open"),
    "api.measuring": ("Measurement", "measure"),
    "api.models": ("Model", "import_model", "load_model"),
    "api.results": ("Results",),
    "api.training": ("Run", "train"),
    "errors": ("UserError",),
}

if TYPE_CHECKING:
    from octreview.api.classifying import Classification as Classification
    from octreview.api.classifying import Classifications as Classifications
    from octreview.api.classifying import classify as classify
    from octreview.api.evaluating import evaluate as evaluate
    from octreview.api.evaluation import Confusion as Confusion
    from octreview.api.evaluation import ErrorCase as ErrorCase
    from octreview.api.evaluation import Evaluation as Evaluation
    from octreview.api.folder import Folder as Folder
    from octreview.api.folder import Patient as Patient
    from octreview.api.folder import Scan as Scan
    from octreview.api.folder import Series as Series
    from octreview.api.folder import open as open
    from octreview.api.measuring import Measurement as Measurement
    from octreview.api.measuring import measure as measure
    from octreview.api.models import Model as Model
    from octreview.api.models import import_model as import_model
    from octreview.api.models import load_model as load_model
    from octreview.api.results import Results as Results
    from octreview.api.training import Run as Run
    from octreview.api.training import train as train
    from octreview.errors import UserError as UserError
else:
    _MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
    __all__ = [name for name in _MODULE_OF if name != "open"]  # so that `import *` does not hide Python's own

    def __getattr__(name: str) -> object:
        """Import each part on first use, so that `import octreview` itself loads no library."""
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'octreview' has no attribute {name!r}")
        return getattr(import_module(f"octreview.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return list(_MODULE_OF)
