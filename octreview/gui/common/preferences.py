"""The window remembers these from one start to the next."""

import json
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

from octreview.errors import UserError
from octreview.models.saved import SEGMENTER, STARTERS, SavedModel
from octreview.review.readers.roles import Roles
from octreview.support.storage import data_folder

MOST_RECENT = 8
LOST_MODEL = "A model that you chose has been moved or damaged. File > Use another model finds it again."


class Preferences:
    def __init__(self) -> None:
        self._settings = QSettings(str(data_folder() / "settings.ini"), QSettings.Format.IniFormat)
        self.roles = Roles(self)

    def last_reader(self) -> str:
        """Release 0.3 remembered only this one name."""
        recent = self.roles.recent_readers
        return recent[0] if recent else str(self._settings.value("reader", ""))

    def models(self) -> tuple[list[SavedModel], str]:
        """Return the models of last time, with a message if they had to give way to the starters."""
        try:
            return [SavedModel.open(name) for name in self.get("models", STARTERS)], ""
        except UserError:
            self._settings.remove("models")
            return [SavedModel.open(name) for name in STARTERS], LOST_MODEL

    def set_models(self, models: list[SavedModel]) -> None:
        self.set("models", [model.source for model in models])

    def segmenter(self) -> tuple[SavedModel | None, str]:
        """Return the segmenter of last time, with a message if it had to give way to the starter or to none."""
        try:
            return SavedModel.open_segmenter(self.get("segmenter", SEGMENTER)), ""
        except UserError:
            self._settings.remove("segmenter")
        try:
            return SavedModel.open_segmenter(), LOST_MODEL
        except UserError as error:
            return None, f"Scans are classified, but not outlined. {error}"

    def set_segmenter(self, model: SavedModel) -> None:
        self.set("segmenter", model.source)

    def outlining(self) -> bool:
        """Tell whether the segmenter is to run."""
        return self.get("outlining", True)

    def set_outlining(self, wanted: bool) -> None:
        self.set("outlining", wanted)

    def device_name(self, choice: str) -> str:
        """Return the device that this value of `--device` last led to, or nothing."""
        return self.get("devices", {}).get(choice, "")

    def set_device_name(self, choice: str, name: str) -> None:
        self.set("devices", self.get("devices", {}) | {choice: name})

    def folder(self, project: Path | None) -> Path | None:
        """Return the folder that was last open, if that was with this project."""
        folder, its_project = self.get("folder", ("", ""))
        return Path(folder) if folder and its_project == _named(project) else None

    def set_folder(self, folder: Path, project: Path | None) -> None:
        latest = [str(folder), _named(project)]
        earlier = [pair for pair in self.get("recent", []) if pair != latest]
        self.set("folder", latest)
        self.set("recent", [latest, *earlier][:MOST_RECENT])

    def recent(self, project: Path | None) -> list[Path]:
        """Return only this project's folders, since another's would open without their grades."""
        return [Path(folder) for folder, its_project in self.get("recent", []) if its_project == _named(project)]

    def forget_folders(self) -> None:
        for key in ("folder", "recent"):
            self._settings.remove(key)
        # Qt's own file dialog, which stands in where the desktop offers none, remembers folders too.
        qt_settings = QSettings(QSettings.Scope.UserScope, "QtProject")
        for key in ("FileDialog/history", "FileDialog/lastVisited"):
            qt_settings.remove(key)

    def get(self, key: str, default: Any) -> Any:
        try:
            return json.loads(str(self._settings.value(key, "")))
        except ValueError:
            return default

    def set(self, key: str, value: object) -> None:
        self._settings.setValue(key, json.dumps(value))

    def save(self) -> bool:
        """Write now what Qt would write in a moment, and tell whether that worked."""
        settings = QSettings(self._settings.fileName(), QSettings.Format.IniFormat)  # an error would stick to ours
        settings.sync()
        return settings.status() == QSettings.Status.NoError


def _named(project: Path | None) -> str:
    return str(project.absolute()) if project else ""
