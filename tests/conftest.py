import functools
import itertools

import pytest
from hypothesis import HealthCheck, settings

from ppmars import system

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """The whole suite takes up to four cores. Chosen tests run in this process."""
    chosen = config.args_source is config.ArgsSource.ARGS or config.option.keyword
    return 0 if chosen else min(system.cores(), 4)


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
    monkeypatch.setattr("peer.node.asking.PrivateKey", lambda: paillier_key(next(numbers)))


@pytest.fixture(autouse=True)
def no_swallowed_faults(caplog):
    """A node survives its own bugs by logging them, which must not hide them from tests."""
    yield
    ours = ("ppmars_transport", "protocol", "peer", "edge_sp")
    records = caplog.get_records("call")
    assert not [r for r in records if r.levelname == "ERROR" and r.name.startswith(ours)]
