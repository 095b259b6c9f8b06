"""A lost machine: `peer backup` and `peer restore`."""

import pytest
from msgspec import structs

from peer.group import past
from peer.group.device import Device
from peer.group.stored import Notes
from protocol.limits import DAY
from sharing import passphrases


@pytest.fixture(autouse=True)
def passphrase(monkeypatch):
    monkeypatch.setenv("PPMARS_PASSPHRASE", "crème brûlée for two")
    monkeypatch.setattr(passphrases, "_MEMORY", 1 << 20)


@pytest.fixture
def file(family, tmp_path):
    """Ann's backup, as the only member of her group."""
    family.peer("ann", "add", "Signal", "Firefox", "Reddit")
    family.peer("ann", "hide", "Reddit")
    family.enter("ann")
    saved = family.peer("ann", "backup", tmp_path / "ann.backup")
    assert (saved["groups"], saved["usage"]) == (["hobbies"], True)
    return tmp_path / "ann.backup"


def test_a_new_machine_gets_the_same_profile_and_group(family, file, monkeypatch):
    assert b"signal" not in file.read_bytes().lower()
    monkeypatch.setenv("PPMARS_PASSPHRASE", "cre\u0300me bru\u0302le\u0301e for two")
    assert family.peer("new", "restore", file) == {"groups": ["hobbies"], "kept": [], "usage": True}
    for command in "profile", "status":
        assert family.peer("new", command) == family.peer("ann", command)


def test_a_restore_replaces_nothing_newer_and_hiding_wins(family, file):
    family.peer("ann", "add", "Spotify")
    family.peer("ann", "hide", "Signal")
    family.peer("ann", "unhide", "Reddit")
    assert family.peer("ann", "restore", file) == {
        "groups": [],
        "kept": ["hobbies"],
        "usage": False,
    }
    hidden = {row["label"]: row["hidden"] for row in family.peer("ann", "profile")["apps"]}
    assert hidden == {"Spotify": False, "Firefox": False, "Signal": True, "Reddit": True}


def test_a_restore_mends_damaged_files(family, file):
    before = family.peer("ann", "profile"), family.peer("ann", "status")
    for name in "groups/hobbies/group.json", "usage/history.json":
        (family.home("ann") / name).write_text("{")
    assert "damaged" in family.error("ann", "backup", file, "--force")
    assert family.peer("ann", "restore", file)["groups"] == ["hobbies"]
    assert (family.peer("ann", "profile"), family.peer("ann", "status")) == before


def test_bad_input_changes_nothing(family, file, tmp_path, monkeypatch):
    whole, other = file.read_bytes(), tmp_path / "other"
    assert "--force" in family.error("ann", "backup", file)
    assert "nothing to back up" in family.error("new", "backup", other)
    for content, cause in [
        (b"app,minutes\n", "not a backup"),
        (whole[:-1], "damaged"),
        (whole[:20], "damaged"),
        (whole.replace(b"backup 1", b"backup 2"), "Upgrade"),
    ]:
        other.write_bytes(content)
        assert cause in family.error("new", "restore", other)
    monkeypatch.setenv("PPMARS_PASSPHRASE", "short")
    assert "passphrase is wrong" in family.error("new", "restore", file)
    assert "8 characters" in family.error("ann", "backup", file, "--force")
    monkeypatch.delenv("PPMARS_PASSPHRASE")
    assert "PPMARS_PASSPHRASE" in family.error("new", "restore", file)
    assert file.read_bytes() == whole
    assert not list(family.home("new").rglob("*.json"))


def test_a_restored_keeper_undoes_nothing_and_draws_nothing_afresh(six, tmp_path):
    six.edge()
    spent = six.invite()
    six.peer("ann", "backup", tmp_path / "ann.backup")
    votes = six.peer("ann", "told")["votes"]
    six.peer("ann", "evict", "fay")
    six.enter("gus", spent)
    six.sync("ann", "gus")

    six.peer("new", "restore", tmp_path / "ann.backup")
    six.apply("hal", keeper="new")
    six.enter("ida", spent)
    six.sync("new", "hal", "ben", "new")
    members = {member.name for member in six.state("ben").group.members.values()}
    assert members == {"ann", "ben", "cat", "dan", "eve", "gus", "hal"}
    assert six.peer("new", "told")["votes"] == votes
    assert six.has_list("new")


def test_a_backup_from_before_the_first_vote_draws_the_same_coins(family, file):
    family.peer("new", "restore", file)
    assert len({Device(family.home(name)).coin_key(b"group") for name in ("ann", "new")}) == 1


def test_a_stray_file_does_not_spoil_a_backup(family, file):
    (family.home("ann") / "groups/hobbies/mail/desktop.ini").write_text("[.ShellClassInfo]")
    family.peer("ann", "backup", file, "--force")
    assert family.peer("new", "restore", file)["groups"] == ["hobbies"]


def test_a_restore_after_leaving_forgets_no_ballot(six, tmp_path):
    six.peer("fay", "backup", tmp_path / "fay.backup")
    state = six.state("fay")
    state.note(votes=structs.replace(state.notes.votes, began=state.notes.votes.began - DAY))
    six.sync("fay")
    later = six.state("fay").notes
    assert len(later.ballots) == 2
    six.peer("fay", "leave")
    six.peer("fay", "restore", tmp_path / "fay.backup")
    six.peer("fay", "leave")
    with six.at_home("fay"):
        resumed = past.resumed(state.group.id, Notes())
    assert resumed.votes == later.votes
    assert resumed.ballots.items() >= later.ballots.items()
