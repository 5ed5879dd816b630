"""This module imports torch quickly, and without stopping every other thread."""

import ctypes
import gc
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

# While one thread opens a library, another that asks for one waits without giving up the interpreter lock.
_OPENING = Lock()


def import_torch() -> None:
    """The import makes objects that all stay alive, which the garbage collector would walk again and again."""
    if "torch" in sys.modules:
        return
    preload_torch()
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        import torch  # noqa: F401
    finally:
        if not gc.get_freeze_count():  # this makes them old at once, or the next collection would walk them all
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()


def preload_torch() -> None:
    """Open torch's libraries.

    An import holds the interpreter lock while it opens a library, which for these is long enough to freeze the window.
    A call through ctypes does not. What fails to open here is left to the import.
    """
    if sys.platform != "linux":
        return
    spec = find_spec("torch")
    if spec is None or not spec.origin:
        return
    folder = Path(spec.origin).with_name("lib")
    with _OPENING:
        dlopen = ctypes.CDLL(None).dlopen
        dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL)  # as torch itself opens it
        # No thread can start while a library is being linked, so the two large parts are opened one after the other.
        dlopen(bytes(folder / "libtorch_cpu.so"), os.RTLD_NOW)
        dlopen(bytes(folder / "libtorch.so"), os.RTLD_NOW)
