"""This is PyInstaller's recipe for the installed octreview. build.py runs it, once it has drawn the icon."""

import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata

from octreview.models.pretrained import bundled, fetch_weights
from octreview.models.saved import STARTERS, SavedModel
from octreview.support.storage import shipped_folder

ICON = str(Path(workpath).parent / "icon.png")
# These look their parts up by name, where PyInstaller cannot follow.
WHOLE_PACKAGES = ("octreview", "chardet", "imagecodecs", "skops.io", "skops.io.old")
# A library imports these only if they happen to be installed. readline would bring the GPL with it.
LEFT_OUT = ("IPython", "onnx", "onnxruntime", "onnxscript", "pandas", "pytest", "readline", "tkinter", "triton")


def borrowed_weights():
    """With its ImageNet weights inside, the starter cascade needs no download."""
    site_packages = shipped_folder("resources").parents[1]
    for card in (SavedModel.open(name).card for name in STARTERS):
        if card.borrowed_digest:
            backbone = card.network.backbone
            yield str(fetch_weights(backbone)), str(bundled(backbone).parent.relative_to(site_packages))


def is_needed(module):
    return "tests" not in module.split(".")


analysis = Analysis(
    ["launcher.py"],
    # PyInstaller's hook knows these only by their former names.
    binaries=collect_dynamic_libs("torchvision", search_patterns=["*.so", "*.pyd", "*.dll", "*.dylib"]),
    hiddenimports=[module for package in WHOLE_PACKAGES for module in collect_submodules(package, is_needed)],
    datas=[
        *collect_data_files("octreview"),
        *collect_data_files("chardet"),
        *copy_metadata("octreview", recursive=True),  # with each library's version and licence
        *borrowed_weights(),
    ],
    excludes=LEFT_OUT,
)
modules = PYZ(analysis.pure)


def program(name, console):
    options = [("X utf8", None, "OPTION")]  # a frozen Python ignores PYTHONIOENCODING
    icon = None if sys.platform == "linux" else ICON
    return EXE(modules, analysis.scripts, options, name=name, console=console, icon=icon, exclude_binaries=True)


# On Windows a program either has a console or has none, so the window gets its own.
programs = [program("octreview", console=sys.platform != "darwin")]
if sys.platform == "win32":
    programs.append(program("octreview-window", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="octreview")
if sys.platform == "darwin":
    BUNDLE(folder, name="octreview.app", icon=ICON, version=version("octreview"))
