"""A watch notices what is exported into an open folder. It polls, since a network drive sends no events."""

import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from octreview.scans.listing.walk import JUNK_STARTS, modification_time
from octreview.support.parallel import giving_way

# Writing to a file does not change its folder, so each file is watched for so long after the folder's last change.
WATCHED_FOR_S = 600
CLOCK_SLACK_NS = 2 * 10**9  # some file systems round their times


class Change(NamedTuple):
    """A subfolder has changed, and has since come to rest."""

    prefix: str  # relative to the opened folder, ending in a slash unless empty
    written: set[str]  # the paths of the files that are new or have been written to


@dataclass
class _Watched:
    listed: Mapping[str, tuple[int, int]] | None = None  # each file's size and time at the last listing, if known
    files: Mapping[str, tuple[int, int]] | None = None  # and at the last look
    changed_at: float = field(default_factory=time.monotonic)
    must_be_listed: bool = True


class FolderWatch:
    """One look costs one call for each subfolder, and one for each file of those that have changed lately."""

    def __init__(self, root: Path, folder_times: Mapping[str, int], listed_at_ns: int) -> None:
        """`folder_times` are the subfolders' modification times from a walk that began at `listed_at_ns`."""
        self._root = root
        self._times = dict(folder_times)
        self._listed_at = dict.fromkeys(folder_times, listed_at_ns)
        recent = listed_at_ns - WATCHED_FOR_S * 10**9
        self._watched = {prefix: _Watched(must_be_listed=False) for prefix, at in folder_times.items() if at > recent}

    def list_again(self, prefixes: Iterable[str]) -> None:
        """Have the next look report these subfolders, if it finds them at rest."""
        for prefix in prefixes:
            self._watched.setdefault(prefix, _Watched()).must_be_listed = True

    def look(self) -> list[Change]:
        """Report the subfolders that have changed, but only those that are as they were at the last look."""
        if not self._is_present():
            return []
        for prefix, time_before in giving_way(list(self._times.items())):
            self._times[prefix] = modification_time(self._root / prefix)
            if self._times[prefix] != time_before:
                self.list_again([prefix])
        changes = [self._look_into(prefix) for prefix in list(self._watched)]
        return [change for change in changes if change]

    def _is_present(self) -> bool:
        """An unmounted drive leaves an empty folder, which does not mean that its scans were deleted."""
        try:
            with os.scandir(self._root) as entries:
                return next(entries, None) is not None
        except OSError:
            return False

    def _look_into(self, prefix: str) -> Change | None:
        watched = self._watched[prefix]
        try:
            files = self._files_in(prefix)
        except OSError:
            return None
        if files != watched.files:
            is_first_look = watched.files is None
            if not is_first_look or any(at > self._listed_at[prefix] for _, at in files.values()):
                watched.must_be_listed = True
            watched.files, watched.changed_at = files, time.monotonic()
            return None
        if not watched.must_be_listed:
            if time.monotonic() - watched.changed_at > WATCHED_FOR_S:
                del self._watched[prefix]
            return None
        if watched.listed is None:
            written = [name for name, (_, at) in files.items() if at > self._listed_at[prefix] - CLOCK_SLACK_NS]
        else:
            written = [name for name in files if files[name] != watched.listed.get(name)]
        watched.listed, watched.must_be_listed = files, False
        self._listed_at[prefix] = time.time_ns()
        return Change(prefix, {prefix + name for name in written})

    def _files_in(self, prefix: str) -> dict[str, tuple[int, int]]:
        """Return each file's size and time, and start to watch any new subfolder."""
        files: dict[str, tuple[int, int]] = {}
        if not (self._root / prefix).exists():
            return files
        with os.scandir(self._root / prefix) as entries:
            for entry in giving_way(entries):
                if entry.name.startswith(JUNK_STARTS):
                    continue
                if os.path.isdir(entry):  # noqa: PTH112 (it survives a link that points at itself)
                    self._note_subfolder(f"{prefix}{entry.name}/")
                else:
                    status = entry.stat(follow_symlinks=False)
                    files[entry.name] = status.st_size, max(status.st_mtime_ns, status.st_ctime_ns)
        return files

    def _note_subfolder(self, prefix: str) -> None:
        if prefix in self._times:
            return
        path = self._root / prefix
        if path.is_symlink() and path.resolve() in {(self._root / known).resolve() for known in self._times}:
            return
        self._times[prefix] = modification_time(path)
        self._listed_at[prefix] = 0
        self.list_again([prefix])
        self._look_into(prefix)
