"""This builds the installed octreview into a self-contained application, and packs that for the system it runs on."""

import argparse
import os
import shutil
import subprocess
import sys
from importlib.metadata import metadata, version
from pathlib import Path

from PySide6.QtGui import QImageReader

from octreview.gui.shell.startup import DEBIAN_PACKAGES
from octreview.support.storage import shipped_folder

HERE = Path(__file__).parent
ICON = shipped_folder("resources") / "icon.svg"
ICON_SCALE = 16  # to 1024 pixels, the largest that macOS shows
VERSION = version("octreview")


def draw_icon(path: Path) -> None:
    """PyInstaller turns a PNG into the icons of Windows and macOS."""
    reader = QImageReader(str(ICON))
    reader.setScaledSize(reader.size() * ICON_SCALE)
    if not reader.read().save(str(path)):
        sys.exit(f"Cannot draw the icon: {reader.errorString()}.")


def freeze(work: Path, out: Path) -> None:
    places = ["--workpath", work, "--distpath", out]
    subprocess.run([sys.executable, "-P", "-m", "PyInstaller", "-y", *places, HERE / "octreview.spec"], check=True)


def pack_for_debian(work: Path, out: Path) -> None:
    root = work / "debian"
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(out / "octreview", root / "opt/octreview", symlinks=True, copy_function=os.link)
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    libc = os.confstr("CS_GNU_LIBC_VERSION").split()[1]  # an application runs on no older one than it was built with
    control = {
        "Package": "octreview",
        "Version": VERSION,
        "Architecture": architecture,
        "Maintainer": "octreview",
        "Depends": ", ".join([f"libc6 (>= {libc})", *DEBIAN_PACKAGES.split()]),
        "Description": metadata("octreview")["Summary"],
    }
    files = {
        "DEBIAN/control": "".join(f"{key}: {value}\n" for key, value in control.items()),
        "usr/share/applications/octreview.desktop": (HERE / "octreview.desktop").read_text("utf-8"),
        "usr/share/icons/hicolor/scalable/apps/octreview.svg": ICON.read_text("utf-8"),
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True)
        (root / name).write_text(text, "utf-8")
    (root / "usr/bin").mkdir()
    (root / "usr/bin/octreview").symlink_to("/opt/octreview/octreview")
    # At the usual level of compression, torch's CUDA libraries take over twenty minutes on two cores.
    subprocess.run(["dpkg-deb", "--root-owner-group", "-z1", "--build", root, out], check=True)


def pack_for_windows(work: Path, out: Path) -> None:
    subprocess.run(["iscc", f"/DVersion={VERSION}", f"/DBuilt={out}", HERE / "octreview.iss"], check=True)


def pack_for_macos(work: Path, out: Path) -> None:
    image = out / f"octreview-{VERSION}.dmg"
    subprocess.run(["hdiutil", "create", "-ov", "-srcfolder", out / "octreview.app", image], check=True)


PACKERS = {
    "linux": ("dpkg-deb", pack_for_debian),
    "win32": ("iscc", pack_for_windows),
    "darwin": ("hdiutil", pack_for_macos),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=Path(), help="where to make the folders build and dist")
    into = parser.parse_args().into.absolute()
    if shipped_folder("resources").parent.name != "octreview":
        sys.exit("This needs octreview installed without -e: pip install '.[app]'")
    work, out = into / "build" / "app", into / "dist"
    work.mkdir(parents=True, exist_ok=True)
    draw_icon(work / "icon.png")
    freeze(work, out)
    tool, pack = PACKERS[sys.platform]
    if shutil.which(tool):
        pack(work, out)
    else:
        print(f"There is no {tool} on the path, so no installer was made.")
    print(f"The application is in {out}.")


if __name__ == "__main__":
    main()
