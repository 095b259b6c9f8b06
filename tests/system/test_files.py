"""Storage on a real machine: power cuts, full disks, other processes, and awkward names."""

import errno
import os
import stat
import subprocess
import sys
import threading
from pathlib import PureWindowsPath
from urllib.parse import quote

import pytest

from peer.group import folders
from ppmars import storage, system
from ppmars.errors import Failure

posix = pytest.mark.skipif(system.WINDOWS, reason="Windows has no counterpart")


def test_each_file_has_a_format_of_its_own(tmp_path):
    path = tmp_path / "state.json"
    assert storage.format_of(path) is storage.load(path, int) is None
    storage.save(path, 7, format=2)
    assert (storage.format_of(path), storage.load(path, int, format=2)) == (2, 7)
    with pytest.raises(Failure, match="Upgrade ppmars") as newer:
        storage.load(path, int)
    assert not isinstance(newer.value, storage.Damaged)
    with pytest.raises(storage.Damaged, match="format 2, not 3"):
        storage.load(path, int, format=3)


@pytest.mark.parametrize("content", [b"", b"\xff", b'{"format": 1, "data": "text"}'])
def test_advice_replaces_moving_a_damaged_file_away(tmp_path, content):
    storage.save_bytes(path := tmp_path / "state.json", content)
    with pytest.raises(storage.Damaged, match=r"state.json is damaged \(.*\)\. Restore it\.$"):
        storage.load(path, int, advice="Restore it.")


@posix
def test_a_save_is_on_the_disk_with_its_name_and_its_new_folders(tmp_path, monkeypatch):
    path, synced = tmp_path / "new" / "list.bin", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    storage.save_bytes(path, b"data")
    made, content, name = (each.stat().st_ino for each in (tmp_path, path, path.parent))
    assert synced == [(made, False), (content, False), (name, True)]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_full_disk_names_the_file_and_keeps_its_content(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    storage.save(path := tmp_path / "state.json", 1)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Failure, match="Cannot save .*state.json: No space left"):
        storage.save(path, 2)
    assert (storage.load(path, int), list(tmp_path.iterdir())) == (1, [path])


def test_a_home_that_is_a_file_is_named(tmp_path):
    (home := tmp_path / "notes.txt").touch()
    with pytest.raises(Failure, match="Cannot lock .*notes.txt"), storage.locked(home / "state"):
        pass


def test_a_save_outwaits_a_reader(tmp_path):
    storage.save(path := tmp_path / "state.json", 1)
    with path.open() as reader:
        (closing := threading.Timer(0.1, reader.close)).start()
        storage.save(path, 2)
        closing.join()
    assert storage.load(path, int) == 2


COUNTER = """
import pathlib, sys
from ppmars import storage
path = pathlib.Path(sys.argv[1])
for _ in range(20):
    with storage.locked(path):
        storage.save(path, (storage.load(path, int) or 0) + 1)
"""


def test_processes_take_turns(tmp_path):
    path = tmp_path / "count.json"
    counters = [subprocess.Popen([sys.executable, "-c", COUNTER, path]) for _ in range(3)]
    assert [each.wait() for each in counters] == [0, 0, 0]
    assert storage.load(path, int) == 60


def test_a_held_lock_is_busy_until_it_is_let_go(tmp_path):
    path = tmp_path / "state.json"
    with storage.locked(path):
        assert storage.is_locked(path)
        with pytest.raises(storage.Busy, match="^taken$"), storage.locked(path, busy="taken"):
            pass
        assert storage.is_locked(path)
    assert not storage.is_locked(path)


def test_a_folder_is_removed_with_its_lock(tmp_path):
    folder = tmp_path / "group"
    storage.save(folder / "group.json", 1)
    storage.save(folder / "inner" / "other.json", 2)
    storage.remove_folder(folder, folder / "group.json")
    assert not folder.exists()


@posix
def test_the_home_of_a_user_who_does_not_exist_is_refused(monkeypatch):
    monkeypatch.setenv("PPMARS_HOME", "~nobody9/x")
    with pytest.raises(Failure, match="PPMARS_HOME is ~nobody9/x"):
        storage.home()


NAMES = ["club", "Club", "CLUB", "con", "NUL", "com1", "lpt9.txt", "a.", "a ", "..", "a/b", "c:\\"]
NAMES += ["é", "e\u0301", "É", "%63on", "what?*", "progra~1"]


def test_each_group_has_a_folder_of_its_own_on_any_system():
    for name in NAMES:
        storage.save(folders.folder(name) / folders.STATE, name)
    assert folders.joined() == sorted(NAMES)
    assert [storage.load(folders.folder(name) / folders.STATE, str) for name in NAMES] == NAMES
    spellings = {folders.folder(name).name.lower() for name in NAMES}
    assert len(spellings) == len(NAMES)
    assert not spellings & {"con", "nul", "com1"}
    assert all(each.isascii() and PureWindowsPath(each).stem == each for each in spellings)


@pytest.mark.parametrize("name", ["Hobbies", "Book club 2.0", "Équipe~"])
def test_folders_of_the_first_release_open_and_are_never_shared(name):
    released = storage.home() / "groups" / quote(name, safe="").replace(".", "%2E")
    storage.save(released / folders.STATE, name)
    assert (folders.joined(), folders.folder(name).name) == ([name], released.name)
    assert folders.folder(name.lower()).name.lower() != released.name.lower()
