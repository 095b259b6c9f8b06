import pytest
from poll.world import HASHED, Disk, World

from peer.group import stored
from protocol.poll.ballots import Poll


@pytest.fixture
def short_rows(monkeypatch):
    """Rows of a hundred positions, groups that are saved in memory, and a look at each row cast."""
    monkeypatch.setattr("protocol.limits.HASHED", HASHED)
    monkeypatch.setattr("protocol.poll.positions.HASHED", HASHED)
    monkeypatch.setattr(stored, "save", Disk.save)
    cast = Poll.cast

    def watched(poll, voter, version, yeses, random):
        World.current.casting(voter, yeses)
        return cast(poll, voter, version, yeses, random)

    monkeypatch.setattr(Poll, "cast", watched)
