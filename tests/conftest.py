from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared_data():
    """Outside data, which is no part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data is not at ../shared")
    return folder


@pytest.fixture
def run():
    """Run the `scinti` command in this process."""
    from click.testing import CliRunner

    from scinti_cli.main import main

    return lambda *args, **kwargs: CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **kwargs)
