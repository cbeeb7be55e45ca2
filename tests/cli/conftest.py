import pytest


@pytest.fixture
def actor(cipherbed):
    """The spec of the test plug-in in a given role."""
    return lambda role: f"{cipherbed.plugin('actor')}:role={role}"
