import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if "PASSERBY_DATA" not in os.environ:
        pytest.skip("PASSERBY_DATA is not set")
    return Path(os.environ["PASSERBY_DATA"])
