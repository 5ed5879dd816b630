"""Opening torch's libraries without stopping every other thread."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path


def preload_torch() -> None:
    """An import holds the interpreter while it opens a library, a third of a second for these. A call through ctypes
    does not. What fails to open here is left to the import."""
    if sys.platform != "linux" or "torch" in sys.modules or not (spec := find_spec("torch")) or not spec.origin:
        return
    folder, dlopen = Path(spec.origin).with_name("lib"), ctypes.CDLL(None).dlopen
    dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL)  # as torch itself opens it
    dlopen(bytes(folder / "libtorch.so"), os.RTLD_NOW)
