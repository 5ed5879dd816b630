import pytest
from desk import Desk
from reading_centre import write_clinic

from octreview.review.readers.roles import Role


@pytest.fixture
def sit(cache):
    """Open a folder as a reader, without a window."""
    desks = []

    def sit(path, reader="a", model=None, project=None, outliner=None, position=None, **role):
        desks.append(Desk(path, Role(reader, **role), cache, model, project, outliner, position))
        return desks[-1]

    yield sit
    for desk in desks:
        desk.close()


@pytest.fixture
def clinic(tmp_path):
    return write_clinic(tmp_path / "clinic")
