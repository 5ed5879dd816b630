"""What the window remembers from one start to the next."""

import getpass
import json
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

from octreview.errors import UserError
from octreview.models.saved import STARTERS, SavedModel
from octreview.review.project.record import now
from octreview.review.session import Role
from octreview.support.storage import data_folder

MOST_RECENT = 8
LOST_MODEL = "A model that you chose has been moved or damaged. File > Use another model finds it again."


class Preferences:
    def __init__(self) -> None:
        self._settings = QSettings(str(data_folder() / "settings.ini"), QSettings.Format.IniFormat)

    def reader(self) -> str:
        try:
            return str(self._settings.value("reader", "")) or getpass.getuser()
        except (KeyError, OSError):  # containers often run under a user id with no name
            return "reader"

    def role(self, reader: str, blind: bool, adjudicating: bool = False) -> Role:
        """Remembers it. A blinded reader stays so, or the next start would show them what was hidden."""
        blinded = self._get("blinded since", {})
        since = blinded.pop(reader, "") or now()
        self._settings.setValue("reader", reader)
        # The list of disagreements tells a reader something about their earlier grades.
        self._set("blinded since", blinded | ({reader: "" if adjudicating else since} if blind else {}))
        return Role(reader, blind, adjudicating, since if blind else "")

    def blind(self, reader: str) -> bool:
        return reader in self._get("blinded since", {})

    def models(self) -> tuple[list[SavedModel], str]:
        """With the cause, if they had to give way to the starters."""
        try:
            return [SavedModel.open(name) for name in self._get("models", STARTERS)], ""
        except UserError:
            self._settings.remove("models")
            return [SavedModel.open(name) for name in STARTERS], LOST_MODEL

    def set_models(self, models: list[SavedModel]) -> None:
        self._set("models", [model.source for model in models])

    def device_name(self, choice: str) -> str:
        """Return the device that this value of `--device` last led to, or nothing."""
        return self._get("devices", {}).get(choice, "")

    def set_device_name(self, choice: str, name: str) -> None:
        self._set("devices", self._get("devices", {}) | {choice: name})

    def folder(self, project: Path | None) -> Path | None:
        """The last one that was open with this project."""
        folder, its_project = self._get("folder", ("", ""))
        return Path(folder) if folder and its_project == _named(project) else None

    def set_folder(self, folder: Path, project: Path | None) -> None:
        self._set("folder", last := [str(folder), _named(project)])
        self._set("recent", [last, *(each for each in self._get("recent", []) if each != last)][:MOST_RECENT])

    def recent(self, project: Path | None) -> list[Path]:
        """Of this project alone, since under another they would open without their grades."""
        return [Path(folder) for folder, its_project in self._get("recent", []) if its_project == _named(project)]

    def forget_folders(self) -> None:
        for key in ("folder", "recent"):
            self._settings.remove(key)

    def _get(self, key: str, default: Any) -> Any:
        try:
            return json.loads(str(self._settings.value(key, "")))
        except ValueError:
            return default

    def _set(self, key: str, value: object) -> None:
        self._settings.setValue(key, json.dumps(value))


def _named(project: Path | None) -> str:
    return str(project.absolute()) if project else ""
