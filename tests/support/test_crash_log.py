import pytest

from octreview.errors import UserError
from octreview.support import crash_log


def failing(patient):
    try:
        {}[patient]
    except KeyError as error:
        raise ValueError(f"no scan of {patient}") from error


def test_the_log_says_where_and_what_but_quotes_nothing():
    with pytest.raises(ValueError) as raised:
        failing("Jane Doe")
    message, log = str(crash_log.as_user_error(raised.value)), crash_log.log_file().read_text("utf-8")
    assert "Unexpected ValueError: no scan of Jane Doe" in message and str(crash_log.log_file()) in message
    assert all(part in log for part in ("in failing", "KeyError", "ValueError", "Python 3"))
    assert "Jane" not in log and "/" not in log and "\\" not in log


def test_the_users_and_the_disks_errors_are_not_logged():
    assert str(crash_log.as_user_error(UserError("As it is."))) == "As it is."
    assert str(crash_log.as_user_error(OSError(28, "No space", "a.csv"))) == "a.csv: no space."
    assert not crash_log.log_file().exists()


def test_a_log_that_cannot_be_written_is_not_promised(home):
    home.write_text("a file where the folder should be")
    assert crash_log.log_unexpected(KeyError(1)) == "Unexpected KeyError: 1."


def test_a_command_gives_one_line(octreview, scans, tmp_path, monkeypatch):
    monkeypatch.setattr("octreview.scans.folder.ScanFolder.check", lambda self, scans, *_: failing(scans[0].path))
    assert "errors.log has the details" in octreview("scan", scans, "--out", tmp_path / "s.csv", fails=True)
    assert "CNV" not in crash_log.log_file().read_text("utf-8")
