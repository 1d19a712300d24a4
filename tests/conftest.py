import pytest
from hypothesis import settings

import bmavs

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture
def attitude():
    return bmavs.datasets.attitude()


@pytest.fixture
def fls():
    return bmavs.datasets.fls()
