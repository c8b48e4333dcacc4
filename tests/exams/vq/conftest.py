import pytest

from scinti.exams.vq.analysis import analyse
from scinti.exams.vq.simulate.chest import Defect
from tests.exams.vq.chests import simulate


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
