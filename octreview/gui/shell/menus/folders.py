"""This part of the File menu opens and describes folders."""

from PySide6.QtWidgets import QMenu

from octreview.gui.shell.menus.builder import (
    MenuBuilder,
    has_recent_folders,
    unblinded,
)


def fill(menu: MenuBuilder) -> QMenu:
    """Return the submenu of recent folders."""
    window = menu.window
    menu.add("&Open folder…", "Ctrl+O", window.ask_folder)
    recent = menu.add_submenu("Open re&cent", has_recent_folders)
    menu.add("Open &synthetic patients", "", window.open_demo)
    menu.add("Open a synthetic data set", "", window.open_demo_data_set)
    menu.for_folder("Read the folder a&gain", "F5", lambda _: window.opener.refresh())
    menu.for_folder("&About this folder…", "Ctrl+I", lambda _: window.folder_strip.show_details(), unblinded)
    menu.for_folder("Sca&nner protocol…", "", lambda _: window.folder_strip.ask_protocol(), unblinded)
    return recent.menu
