"""This module opens torch's libraries without stopping every other thread."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path


def preload_torch() -> None:
    """Call this before importing torch in a background thread.

    An import holds the interpreter lock while it opens a library, which for these is long enough to freeze the window.
    A call through ctypes does not. What fails to open here is left to the import.
    """
    if sys.platform != "linux" or "torch" in sys.modules:
        return
    spec = find_spec("torch")
    if spec is None or not spec.origin:
        return
    folder = Path(spec.origin).with_name("lib")
    dlopen = ctypes.CDLL(None).dlopen
    dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL)  # as torch itself opens it
    dlopen(bytes(folder / "libtorch.so"), os.RTLD_NOW)
