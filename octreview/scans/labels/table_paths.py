"""This finds the files that the lines of a label table name."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from octreview.scans.labels.table import LabelTable, SplitPath, split_path

Parts = tuple[str, ...]


class PathIndex:
    """The files of an opened folder, by their paths and by each ending of those."""

    def __init__(self, paths: Iterable[str], root: Path) -> None:
        self._root = _parts_of(root)
        self._resolved_root = _parts_of(root.resolve())
        self._by_whole: dict[SplitPath, list[str]] = defaultdict(list)
        self._by_ending: dict[SplitPath, list[str]] = defaultdict(list)
        self._folder_names: set[str] = set()
        for path in paths:
            parts, own_suffix = split_path(path)
            self._folder_names.update(parts[:-1])
            for suffix in {own_suffix, ""}:
                self._by_whole[SplitPath(parts, suffix)].append(path)
                for start in range(1, len(parts)):
                    self._by_ending[SplitPath(parts[start:], suffix)].append(path)

    def files_named(self, table: LabelTable) -> list[list[str]]:
        """Return, for each line, the files that it could mean.

        A line may give only the end of a path. It may also give a longer path, but only if the folders in front
        stand for the opened folder: `pA/1.png` is not the `1.png` of the folder `pB`.
        """
        matches = [self._match(line.file) for line in table.lines]
        bases = self._bases_of_root({base for base, paths in matches if base and paths}, table)
        return [paths if not base or base in bases else [] for base, paths in matches]

    def _match(self, file: SplitPath) -> tuple[Parts, list[str]]:
        """Return the base, which is the folders in front of the longest part that fits a file, and those files."""
        if paths := self._by_whole.get(file) or self._by_ending.get(file):
            return (), paths
        for start in range(1, len(file.parts)):
            dropped = file.parts[start - 1]
            if dropped in self._folder_names and dropped not in self._root:
                break  # the file is missing from a folder that is here, so a namesake elsewhere is not meant
            if paths := self._by_whole.get(SplitPath(file.parts[start:], file.suffix)):
                return file.parts[:start], paths
        return (), []

    def _bases_of_root(self, bases: set[Parts], table: LabelTable) -> set[Parts]:
        """Pick the bases that stand for the opened folder, here or on the computer where the table was made."""
        agreement = {base: _shared_ending(base, self._root) for base in bases}
        if exact := {base for base in bases if agreement[base] == len(base)}:
            return exact
        most = max(agreement.values(), default=0)
        best = [base for base in bases if agreement[base] == most]
        if len(best) == 1 and most >= self._agreement_needed(best[0], table):
            return set(best)
        return set()

    def _agreement_needed(self, base: Parts, table: LabelTable) -> int:
        """Return how many of the base's last folders must be those of the opened folder's path."""
        beside = _parts_of(table.path.parent.resolve())
        root = self._resolved_root
        if beside == root:
            # A folder's own table still fits after a renaming, if every line starts alike and names a subfolder.
            starts_alike = all(line.file.parts[: len(base)] == base for line in table.lines)
            name_subfolders = all(len(line.file.parts) > len(base) + 1 for line in table.lines)
            return 0 if starts_alike and name_subfolders else 1
        if root[: len(beside)] == beside:
            return len(root) - len(beside)  # the way down from the table tells this patient from the others
        return 1


def _parts_of(folder: Path) -> Parts:
    return split_path(f"{folder.as_posix()}/").parts


def _shared_ending(one: Parts, other: Parts) -> int:
    count = 0
    while count < min(len(one), len(other)) and one[-1 - count] == other[-1 - count]:
        count += 1
    return count
