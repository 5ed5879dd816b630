import h5py
import numpy as np

from octreview.array_store import ArrayStore

ROWS = {f"row {number}": np.full((4, 6), number, np.uint8) for number in range(3)}


def test_arrays_come_back_by_key_and_kind_from_plain_hdf5(cache, home):
    ArrayStore(cache, "one", (4, 6), np.uint8).put(ROWS)
    last, missing = ArrayStore(cache, "one", (4, 6), np.uint8).get(["row 2", "row 9"])
    assert np.array_equal(last, ROWS["row 2"]) and missing is None
    assert ArrayStore(cache, "other", (4, 6), np.uint8).get(["row 2"]) == [None]
    with h5py.File(next(home.rglob("*.h5"))) as file:
        assert file["rows"].shape == (3, 4, 6)


def test_a_damaged_array_is_not_found(cache, home):
    (store := ArrayStore(cache, "one", (4, 6), np.uint8)).put(ROWS)
    path = next(home.rglob("*.h5"))
    path.write_bytes(path.read_bytes().replace(bytes([2] * 24), bytes([7] * 24)))
    assert [each is None for each in store.get(list(ROWS))] == [False, False, True]


def test_old_files_go_once_the_limit_is_passed(cache, home, monkeypatch):
    (store := ArrayStore(cache, "one", (4, 6), np.uint8)).put(ROWS)
    monkeypatch.setattr("octreview.array_store.LIMIT_BYTES", 100)
    monkeypatch.setattr("octreview.array_store.PRUNING_CHANCE", 1)
    store.put({"new": ROWS["row 1"]})
    assert [each is None for each in store.get(["row 1", "new"])] == [True, False]
