import os

import pytest


@pytest.fixture(autouse=True)
def unhurried_disk(monkeypatch):
    """No test here cuts the power, so none need wait for the disk."""
    monkeypatch.setattr(os, "fsync", lambda _: None)
