import pytest
from promises.scene import scene


@pytest.fixture
async def new_group():
    """Its first request starts with a census."""
    async with scene(catalogue=False) as made:
        yield made


@pytest.fixture
async def group(new_group):
    """It has a fresh catalogue."""
    new_group.publish()
    return new_group


@pytest.fixture(autouse=True)
def no_node_fails_on_a_message(caplog):
    """A node survives any exception, so a crash could otherwise pass for a refusal."""
    yield
    assert not [record.exc_info for record in caplog.get_records("call") if record.exc_info]
