"""Predicting and training change torch's threads and random numbers, which belong to the caller's own program."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def torch_settings_kept() -> Iterator[None]:
    """Put them back afterwards, without importing torch for results that the cache holds."""
    torch = sys.modules.get("torch")
    if torch is None:
        try:
            yield
        finally:
            if threads := sys.modules.get("octreview.inference.runners.threads"):
                threads.use_every_core()
        return
    thread_count = torch.get_num_threads()
    random_state = torch.get_rng_state()
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
        torch.set_rng_state(random_state)
