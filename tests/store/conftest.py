import pytest

from tests.driver import Dgm


@pytest.fixture
def dgm(tmp_path, saboteur):
    """The command, with the store's code loaded already and trouble to be had on request."""
    return Dgm(tmp_path, saboteur)
