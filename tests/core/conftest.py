import pytest
from core.scripted import Scripted
from support.library import Backend


@pytest.fixture
def ref():
    with Backend("ref") as backend:
        yield backend


@pytest.fixture
def spy():
    """Like `ref`, with what the library handed it in `spy.script`."""
    with Scripted().start() as backend:
        yield backend
    assert backend.script.live_keys == backend.script.live_instances == 0
