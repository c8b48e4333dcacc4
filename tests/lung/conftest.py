import pytest

from scinti.lung import analyse
from scinti.simulate.chest import Defect
from tests.lung.chests import simulate


@pytest.fixture(scope="session")
def healthy():
    return simulate()


@pytest.fixture(scope="session")
def embolic():
    """The right lower lobe has lost its perfusion."""
    return simulate(emboli=(Defect("right-lower"),))


@pytest.fixture(scope="session")
def found(embolic):
    return analyse(embolic.study)
