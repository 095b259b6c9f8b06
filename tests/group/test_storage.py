"""Stored state is private and atomic. Damage gives a message, and is never passed on."""

import json
import stat
import subprocess
import sys

import pytest
import trio
from groups import cluster
from homes import copied, move_to_disk, reopen

from peer.group import stored
from peer.group.device import Device
from peer.group.state import State
from ppmars import storage
from ppmars.errors import Failure
from ppmars_transport.shelf import FolderShelf
from protocol import wire
from protocol.parcels import Kind, Parcel, Slip
from sharing.keys import Identity


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
async def test_files_and_folders_are_the_owners_alone(autojump_clock, tmp_path):
    home = tmp_path / "new" / "home"
    assert Device(home).coin_key(b"group") == Device(home).coin_key(b"group")
    async with cluster(4) as group:
        await move_to_disk(group, "ben", home / "group")
        await group.recommend("ben")
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in home.parent.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


@pytest.mark.parametrize(
    ("file", "load"),
    [("device-key.json", lambda home: Device(home).coin_key(b"")), ("group.json", State.load)],
)
def test_a_damaged_or_newer_file_is_reported_and_never_replaced(tmp_path, file, load):
    path = tmp_path / file
    for content, advice in [
        ("", "damaged"),
        ("{", "damaged"),
        ('{"format":3,"data":0}', "Upgrade"),
    ]:
        path.write_text(content)
        with pytest.raises(Failure, match=advice):
            load(tmp_path)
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


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


async def test_no_changed_character_of_a_groups_state_goes_unnoticed(autojump_clock, tmp_path):
    async with cluster(4) as group:
        await group.recommend("ben")
    stored.save(path := tmp_path / "group.json", kept := group.states["ben"].kept())
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        path.write_bytes(flipped(whole, place))
        with pytest.raises(Failure, match="Restore it|Upgrade"):
            stored.load(path)
    path.write_text(json.dumps(json.loads(whole), indent=2))
    assert stored.load(path) == kept, "white space is no damage"


@pytest.mark.parametrize(
    "changes",
    [
        {"seed": "A" * 43 + "="},
        {"news": ["News", None, None, []]},
        {"charter": ["Signed", "A" * 43 + "=", "", ""]},
        {"notes": {"standings": {"A" * 43 + "=": {"observed": 1e300}}}},
        {"notes": {"port": "many"}},
    ],
    ids=["key", "roster", "charter", "standing", "port"],
)
def test_damage_in_format_1_is_reported_and_not_migrated(tmp_path, changes):
    path = copied("format-1", tmp_path) / "group.json"
    data = json.loads(path.read_bytes())["data"]
    storage.save(path, data | changes | {"notes": data["notes"] | changes.get("notes", {})})
    with pytest.raises(storage.Damaged, match="Restore it"):
        State.load(path.parent)


@pytest.mark.parametrize("kind", [Kind.CARD, Kind.BALLOT])
def test_a_shelf_hands_out_no_damaged_parcel(tmp_path, kind):
    parcel = Parcel(bytes(32), kind, 1, b"", b"", b"content")
    signed, shelf = wire.sign(Identity(), parcel), FolderShelf(tmp_path)
    shelf.write(slip := Slip.of(signed, parcel), signed)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    assert (list(shelf.slips()), shelf.read(slip.hash)) == ([slip], signed)
    for place in range(len(whole)):
        for damaged in flipped(whole, place), whole[:place]:
            path.write_bytes(damaged)
            assert list(shelf.slips()) in ([], [slip] if kind is Kind.BALLOT else [])
            with pytest.raises(storage.Damaged, match="fetched again"):
                shelf.read(slip.hash)
            assert not path.exists()


def test_a_shelf_clears_its_own_leftovers_and_no_other_file(tmp_path):
    for name in f".{'a' * 40}.draft", "b" * 40, "desktop.ini":
        (tmp_path / name).write_text("?")
    assert not list(FolderShelf(tmp_path).slips())
    assert [path.name for path in tmp_path.iterdir()] == ["desktop.ini"]


@pytest.mark.parametrize("name", ["ann", "ben"])
@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
async def test_a_member_whose_mail_is_all_damaged_recovers(autojump_clock, tmp_path, name, running):
    async with cluster(4) as group:
        await move_to_disk(group, name, tmp_path)
        await group.recommend(name)
        for path in (tmp_path / "mail").iterdir():
            path.write_bytes(flipped(path.read_bytes(), path.stat().st_size - 1))
        if running:
            group.states[name]._read.clear()
            group.tap(name).drop(group.id("cat"))
            await trio.sleep(1)
            group.advance(hours=28 * 24)
            await group.syncer(name).visit()
        else:
            await reopen(group, name, tmp_path)
        before = group.states["cat"].counted
        await group.next_period()
        assert (await group.recommend(name)).cohort == 4
        assert group.states[name].counted.number > before.number
