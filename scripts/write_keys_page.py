"""Write docs/keys.md from the window's menus. Run it after adding or changing a key.

python scripts/write_keys_page.py
"""

import os
import tempfile
from pathlib import Path

from PySide6.QtWidgets import QApplication, QMenu

from octreview.gui.options import Options
from octreview.gui.shell.menus import Menus
from octreview.gui.shell.menus.key_list import keys_by_section
from octreview.gui.shell.window import MainWindow

PAGE = Path(__file__).parents[1] / "docs/keys.md"
INTRODUCTION = """# Keys

`F1` shows this list in the window, and you can search it there. On macOS, `Cmd` stands for `Ctrl` and `Option` for
`Alt`. While you type a note or a search, letters and digits go into the text, and `Esc` returns to the scans.
[Reading a morning's patients](reviewing.md) shows the few keys that most days need.
"""


def page_text(menus: list[QMenu]) -> str:
    lines = [INTRODUCTION]
    for title, keys in keys_by_section(menus).items():
        lines += [f"## {title}", "", "| Key | Does |", "|---|---|"]
        for key in keys:
            names = " ".join(f"`{name}`" for name in key.names)
            lines.append(f"| {names} | {key.meaning} |")
        lines.append("")
    return "\n".join(lines)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["OCTREVIEW_HOME"] = home
        application = QApplication(["octreview", "-platform", "offscreen"])
        window = MainWindow(Options([], None))
        PAGE.write_text(page_text(Menus(window).all), encoding="utf-8", newline="\n")
        window.join()
        application.quit()


if __name__ == "__main__":
    main()
