from itertools import count

import pytest


@pytest.fixture(scope="module")
def new_folder(tmp_path_factory):
    """Each example gets a folder of its own, since what was read from a path is remembered."""
    root, numbers = tmp_path_factory.mktemp("examples"), count()

    def make():
        (folder := root / str(next(numbers))).mkdir()
        return folder

    return make
