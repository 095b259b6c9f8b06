import pytest
from scan.made_up import MadeUp
from usage.conftest import export, me, twin
from usage.test_activitywatch import serve

from peer.usage.scan.computer import Computer

__all__ = ["export", "me", "serve", "twin"]


@pytest.fixture(autouse=True)
def pc(tmp_path, monkeypatch):
    """The computer that every scan in these tests sees. It starts with nothing on it."""
    made = MadeUp(tmp_path / "pc")
    monkeypatch.setattr(Computer, "this", made.computer)
    return made
