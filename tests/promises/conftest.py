import pytest
from promises.room import Room
from promises.scene import scene

from peer.recommending import training
from simulation.harness import directory


@pytest.fixture(autouse=True)
def less_work(monkeypatch):
    """Rows of a quarter of the length, and training in a few steps. No rule depends on either."""
    monkeypatch.setattr(directory, "SIZE", 256)
    monkeypatch.setattr(training, "STEPS", 3)


@pytest.fixture
async def new_group():
    """It has no term yet."""
    async with scene() as made:
        yield made


@pytest.fixture
async def group(new_group):
    """It has had its first count."""
    await new_group.count()
    return new_group


@pytest.fixture
def room():
    """It has had its first count."""
    made = Room()
    made.settle()
    return made


@pytest.fixture(autouse=True)
def no_node_fails_on_a_message(caplog):
    """A node survives any exception, so a crash could otherwise pass for a refusal."""
    yield
    assert not [record.exc_info for record in caplog.get_records("call") if record.exc_info]
