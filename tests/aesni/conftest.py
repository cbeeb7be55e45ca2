import pytest
from support.library import Backend, CipherbedError, Status


@pytest.fixture
def backend(spec):
    try:
        opened = Backend(spec)
    except CipherbedError as error:
        if error.status != Status.UNAVAILABLE:
            raise
        pytest.skip(error.message)
    with opened:
        yield opened
