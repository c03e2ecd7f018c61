import pytest
from reviewing import ANA, BEN, CAM, make_key


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    return {identity: make_key(folder / identity[:3]) for identity in (ANA, BEN, CAM)}
