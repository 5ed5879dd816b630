import shutil
from pathlib import Path

import pytest

from octreview.errors import UserError
from octreview.support import storage


def refusing(monkeypatch, method, times):
    """As Windows does while another process has the file open."""
    real, refusals = getattr(Path, method), [PermissionError(13, "Access is denied")] * times

    def call(*arguments, **options):
        if refusals:
            raise refusals.pop()
        return real(*arguments, **options)

    monkeypatch.setattr(Path, method, call)


def test_a_file_that_is_briefly_in_use_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "WAITS_FOR_FILE_S", (0, 0))
    refusing(monkeypatch, "replace", 2)
    refusing(monkeypatch, "read_text", 2)
    storage.write_text(tmp_path / "state", "new")
    assert storage.read_text(tmp_path / "state") == "new"


def test_a_file_that_stays_in_use_is_named_and_kept(tmp_path, monkeypatch):
    (path := tmp_path / "grades.csv").write_text("old")
    monkeypatch.setattr(storage, "WAITS_FOR_FILE_S", (0, 0))
    refusing(monkeypatch, "replace", 3)
    with pytest.raises(UserError, match=r"grades\.csv: access is denied"):
        storage.write_text(path, "new")
    assert list(tmp_path.iterdir()) == [path] and path.read_text("utf-8") == "old"


def test_a_folder_that_goes_while_it_is_filled_does_not_pass_for_whole(tmp_path):
    with pytest.raises(UserError, match="moved or deleted"), storage.filling(tmp_path / "out") as draft:
        storage.write_text(draft / "first", "")
        shutil.rmtree(tmp_path / "out")
        storage.write_text(draft / "second", "")
    assert not storage.is_in_use(tmp_path / "out")


def test_a_file_whose_folder_goes_says_so(tmp_path):
    with pytest.raises(UserError, match="its folder is gone"), storage.replacing(tmp_path / "out/table.csv"):
        (tmp_path / "out").rmdir()
