"""The window comes up without the libraries that take long to import and much memory to hold."""

import subprocess
import sys

HEAVY = {"torch", "timm", "sklearn", "scipy.stats", "onnxruntime", "nibabel", "pandas", "matplotlib"}


def test_the_window_imports_no_heavy_library():
    code = "import sys, octreview.gui.shell.application; print(*sys.modules)"
    assert not HEAVY.intersection(subprocess.check_output([sys.executable, "-c", code], text=True).split())
