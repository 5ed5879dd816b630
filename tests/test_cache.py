import sqlite3
from contextlib import closing

from octreview.cache import Cache


def test_values_outlive_the_connection_and_keys_are_not_stored(cache, home):
    cache.put({"/patients/Jane Doe": b"value"})
    cache.close()
    assert cache.get(["/patients/Jane Doe", "other"]) == [b"value", None]
    assert all(b"Jane" not in path.read_bytes() for path in (home / "cache").iterdir())


def test_a_damaged_cache_is_rebuilt(cache, home):
    cache.put({"key": b"value"})
    cache.close()
    (home / "cache" / "results.sqlite").write_bytes(b"rubbish" * 1000)
    assert cache.get(["key"]) == [None]
    cache.put({"key": b"again"})
    assert cache.get(["key"]) == [b"again"]


def test_a_cache_that_cannot_be_written_only_forgets(home):
    home.write_text("a file where the folder should be")
    cache = Cache()
    cache.put({"key": b"value"})
    assert cache.get(["key"]) == [None]


def test_a_value_with_one_wrong_byte_is_forgotten(cache, home):
    cache.put({"key": b"probabilities", "other": b"sound"})
    cache.close()
    file = home / "cache" / "results.sqlite"
    file.write_bytes(file.read_bytes().replace(b"probabilities", b"probabilitiez"))
    assert cache.get(["key", "other"]) == [None, b"sound"]


def test_it_uses_no_shared_memory_even_where_release_0_3_did(cache, home):
    cache.put({"key": b"value"})
    cache.close()
    with closing(sqlite3.connect(home / "cache" / "results.sqlite")) as database:
        database.execute("PRAGMA journal_mode = WAL")
    cache.put({"other": b"more"})
    assert cache.get(["key", "other"]) == [b"value", b"more"]
    assert not [path for path in (home / "cache").iterdir() if path.name.endswith(("-wal", "-shm"))]


def test_past_its_limit_it_forgets_the_oldest_results(home, monkeypatch):
    monkeypatch.setattr("octreview.cache.LIMIT_BYTES", 200_000)
    keys = [f"scan {number}" for number in range(300)]
    with closing(Cache()) as cache:
        for key in keys:
            cache.put({key: bytes(3000)})
        is_kept = [value is not None for value in cache.get(keys)]
    assert is_kept == sorted(is_kept)
    assert 30 < sum(is_kept) < 70
    assert (home / "cache" / "results.sqlite").stat().st_size < 220_000
