from types import SimpleNamespace

import pytest

from octreview.review.open_folder.turns import Turns, Wanted, Worker


@pytest.mark.parametrize(
    ("fast", "slow", "who_works"),
    [
        ("", "", "fast"),
        ("01", "", "fast slow"),  # the eye at hand, while the list gets its first verdicts
        ("018", "0", "slow"),
        ("018", "01", "fast"),
        ("01823", "01", "fast slow"),  # the next eye does not wait for the whole folder
        ("01823", "0123", "fast"),
    ],
)
def test_the_models_go_eye_by_eye(fast, slow, who_works):
    job = SimpleNamespace(busy=True)
    workers = {"fast": Worker(1, job, set(map(int, fast))), "slow": Worker(9, job, set(map(int, slow)))}
    turns = Turns()
    turns.workers, turns.first_round = list(workers.values()), [8]
    turns.wanted = Wanted(at_hand=[0, 1], upcoming=[0, 1, 2, 3])
    working = [name for name, one in workers.items() if not turns.must_wait(one.cost, one.done, name == "fast")]
    assert working == who_works.split()


def test_nobody_waits_for_a_model_that_is_paused_or_not_started():
    turns = Turns()
    turns.wanted = Wanted(at_hand=[0])
    turns.workers = [
        Worker(1, SimpleNamespace(busy=False), set()),
        Worker(2, SimpleNamespace(busy=True), set(), lambda: False),
    ]
    assert not turns.must_wait(9, set()) and not turns.must_wait(9, {0})
