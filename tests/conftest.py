import functools
import itertools

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    """No test touches the state of whoever runs it."""
    monkeypatch.setenv("PPMARS_HOME", str(tmp_path / "ppmars-home"))


@functools.cache
def paillier_key(number):
    from sharing.paillier import PrivateKey

    return PrivateKey()


@pytest.fixture(autouse=True)
def reused_paillier_keys(monkeypatch):
    """Nodes in this process take turns with three real keys, as making one is slow."""
    numbers = itertools.cycle(range(3))
    monkeypatch.setattr("peer.requester.PrivateKey", lambda: paillier_key(next(numbers)))
