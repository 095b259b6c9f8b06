"""A family's homes. Nodes are processes; a command that ends by itself runs in this one."""

import json
import shutil
import time
from contextlib import contextmanager

import pytest
import trio
from click.testing import CliRunner

from peer.cli import main
from peer.group import folders
from peer.group.state import State
from peer.service import scanning
from peer.service.api import Api
from peer.service.requests import Join, Network, Online
from ppmars import system
from ppmars_transport import lan
from ppmars_transport.options import edge_at
from simulation import datasets
from simulation.harness.lab import LOOPBACK, Lab

NAMES = ["ann", "ben", "cat", "dan", "eve", "fay", "gus", "hal", "ida", "jo", "kit"]
USAGE = dict(zip(NAMES, datasets.generate(len(NAMES), 1).values(), strict=True))


class Family(Lab):
    usage = USAGE
    six = tuple(NAMES[:6])

    @contextmanager
    def at_home(self, name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PPMARS_HOME", str(self.home(name)))
            yield patch

    def run(self, name, program, *arguments, typed=None):
        """With `typed`, someone is at the keyboard."""
        if program != "peer" or name in self.prefixes:
            return self.process(name, program, *arguments)
        with self.at_home(name) as patch:
            if typed is not None:
                scanning.decline(self.home(name))
                patch.setattr(system, "has_keyboard", lambda: True)
            words = list(map(str, arguments))
            result = CliRunner().invoke(main, words, typed, catch_exceptions=False)
        return result.exit_code, result.stdout, result.stderr

    def process(self, name, *command):
        return super().run(name, *command)

    def text(self, name, *arguments, status=0, typed=None):
        """All that a person reads."""
        code, out, err = self.run(name, "peer", *arguments, typed=typed)
        assert code == status, err
        return out + err

    def error(self, name, *arguments, status=1):
        code, out, err = self.run(name, "peer", *arguments)
        assert (code, out) == (status, ""), err
        return err

    def enter(self, name, invite=None, edge=None, group="hobbies", **options):
        """`peer join`, stopped as soon as it is online."""
        network = Network(lan.LOOPBACK, False, edge_at(edge) if edge else {})

        async def until_online():
            def listener(event):
                if isinstance(event, Online):
                    trio.from_thread.run_sync(scope.cancel)

            with trio.CancelScope() as scope:
                request = Join(group, network, options.pop("called", name), invite, **options)
                await Api().groups.stay_online(request, listener)

        with self.at_home(name):
            trio.run(until_online)

    def invite(self, keeper="ann", *arguments):
        return self.peer(keeper, "invite", *arguments)["invite"]

    def sync(self, *names):
        """Returns the status of the last."""
        return [self.peer(name, "sync", *LOOPBACK)["groups"][0] for name in names][-1]

    def status(self, name):
        return self.peer(name, "status")["groups"][0]

    def apps(self, name, *arguments):
        return [row["app"] for row in self.peer(name, "recommend", *arguments)["recommendations"]]

    def has_list(self, name):
        status, out, _ = self.run(name, "peer", "recommend", "--json")
        return status == 0 and bool(json.loads(out)["recommendations"])

    def state(self, name, group="hobbies"):
        with self.at_home(name):
            return State.load(folders.folder(group))

    def apply(self, *names, keeper="ann"):
        for name in names:
            self.load(name, USAGE[name])
            self.enter(name, self.invite(keeper))

    def awaits(self, name, text):
        """Until a node has said this."""
        deadline = time.monotonic() + 60
        while text not in self.log(name):
            assert time.monotonic() < deadline, self.log(name)
            time.sleep(0.05)


@contextmanager
def opened(folder, **options):
    with Family(folder, **options) as family:
        yield family
    assert not [log for log in folder.glob("*.log") if "Traceback" in log.read_text("utf-8")]


@pytest.fixture
def family(tmp_path):
    with opened(tmp_path) as family:
        yield family


@pytest.fixture(scope="session")
def counted_homes(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("counted")) as family:
        family.load("ann", USAGE["ann"])
        family.enter("ann", edge=family.edge())
        family.apply(*family.six[1:])
        for _ in range(3):
            family.sync(*family.six)
        assert all(family.status(name)["counted"] == 6 for name in family.six)
    return family.folder


@pytest.fixture
def six(family, counted_homes):
    """Ann keeps a group of six, which has an edge and a count. Nothing is running."""
    shutil.copytree(counted_homes, family.folder, dirs_exist_ok=True)
    (family.folder / "edge.log").unlink()
    return family
