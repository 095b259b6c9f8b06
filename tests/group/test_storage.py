"""Stored state is private, atomic, versioned, and opens in every later release."""

import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from peer.node.device import Device

from edge_sp.server import Stored
from peer.group.state import State
from ppmars import storage
from ppmars.errors import Failure

FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_files_and_folders_are_the_owners_alone(tmp_path):
    home = tmp_path / "new" / "home"
    key = Device.at(home).key
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in home.iterdir()} == {0o600}
    assert Device.at(home).key == key


def test_a_damaged_or_newer_key_file_is_reported_and_never_replaced(tmp_path):
    path = tmp_path / "device-key.json"
    for content, advice in [("{", "damaged"), ('{"format": 2, "data": 0}', "Upgrade")]:
        path.write_text(content)
        with pytest.raises(Failure, match=advice):
            Device.at(tmp_path)
        assert path.read_text() == content


WRITER = """
import itertools, pathlib, sys
from ppmars import storage
for n in itertools.count():
    storage.save(pathlib.Path(sys.argv[1]), [n] * 200_000)
    print(flush=True)
"""


def test_a_kill_in_the_middle_of_a_write_leaves_state_that_opens(tmp_path):
    path, draft = tmp_path / "state.json", tmp_path / ".state.json.draft"
    caught = 0
    for _ in range(50):
        with subprocess.Popen(
            [sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE
        ) as writer:
            writer.stdout.readline()
            while not draft.exists():
                pass
            writer.kill()
        numbers = storage.load(path, list[int])
        assert numbers == numbers[:1] * 200_000
        if (caught := caught + draft.exists()) == 3:
            break
    assert caught == 3


def test_state_of_format_1_opens_whole(tmp_path):
    home = Path(shutil.copytree(FORMAT_1, tmp_path / "home"))
    assert Device.at(home).key == bytes(range(32))
    assert storage.load(home / "edge.json", Stored) == Stored(bytes(32), 4001)
    state = State.load(home)
    group, notes = state.group, state.notes
    assert [member.name for member in group.roster.members] == ["ann", "ben", "cat", "dan", "eve"]
    assert (group.founder, group.charter.threshold) == (state.identity.id, 4)
    assert group.location(state.identity.id).addresses == ("/memory",)
    assert "org.example.app3" in group.catalogue.apps
    assert notes.trained.catalogue == group.catalogue_hash
    assert (len(notes.invites), len(notes.reported), len(notes.standings)) == (1, 1, 4)
    assert "org.example.app2" in notes.seen
    state.save()
    assert (home / "group.json").read_bytes() == (FORMAT_1 / "group.json").read_bytes()
