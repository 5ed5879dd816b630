"""The self-contained application starts here. It stands for the command, and for Python in its own child processes."""

import logging
import multiprocessing
import os
import runpy
import sys

AS_PYTHON = ["-P", "-m"]  # how the window starts the training queue and the self-test


def restore_environment() -> None:
    """The bundle's libraries would break a PDF viewer or a file manager that the window opens."""
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if before := os.environ.pop("LD_LIBRARY_PATH_ORIG", ""):
            os.environ["LD_LIBRARY_PATH"] = before
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"  # so a child sets them up again, and may outlive the window


def give_streams() -> None:
    """A program without a console has none on Windows."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115


if __name__ == "__main__":
    restore_environment()
    give_streams()
    logging.getLogger("torch.utils.flop_counter").setLevel(logging.ERROR)  # it misses triton, which nothing here uses
    import octreview  # noqa: F401 (it turns telemetry off before any library is imported)

    multiprocessing.freeze_support()
    module = "octreview"
    if sys.argv[1:3] == AS_PYTHON:
        module = sys.argv[3]
        del sys.argv[1:4]
    runpy.run_module(module, run_name="__main__")
