"""`edge-sp serve`, as a process."""

import pytest

from protocol.parcels import Kind
from simulation.harness.lab import LOOPBACK


def mail(family):
    return sum(path.stat().st_size for path in family.home("edge").glob("mail/*/*"))


def test_mail_outlasts_a_kill_and_is_kept_from_whoever_was_evicted(six):
    address = six.edge()
    six.peer("ann", "evict", "fay")
    six.peer("ann", "tip", "signal", "--note", "not for fay")
    six.sync("ann")
    six.kill("edge")
    assert six.edge() == address

    assert six.sync("ben")["members"] == 5
    assert six.peer("ben", "tips")["tips"][0]["note"] == "not for fay"
    six.peer("fay", "tip", "vlc")
    assert "no longer in hobbies" in six.error("fay", "sync", *LOOPBACK)
    assert six.state("fay").mailbox.latest(Kind.TIPS).keys() <= {six.state("fay").id}
    six.sync("ben")
    assert six.state("ben").mailbox.latest(Kind.TIPS).keys() == {six.state("ann").id}

    stored = b"".join(path.read_bytes() for path in six.home("edge").glob("mail/*/*"))
    assert not [word for word in (b"not for fay", b"hobbies", b"securesms") if word in stored]


def test_only_allowed_groups_are_served(six):
    id = six.status("ann")["id"]
    assert id in six.text("ann", "doctor", status=1)
    address = six.edge("--allow", id)
    assert "edge" not in six.text("ben", "sync", *LOOPBACK)
    six.enter("gus", edge=address, group="other")
    said = six.text("gus", "sync", *LOOPBACK)
    assert f"does not serve this group. It needs --allow {six.status('gus')['id']}" in said
    assert [folder.name for folder in six.home("edge").glob("mail/*")] == [id]


@pytest.mark.parametrize("flag", ["--quota", "--group-quota"])
def test_a_full_edge_keeps_to_its_quota_and_says_so(family, flag):
    family.load("ann", family.usage["ann"])
    family.enter("ann", edge=family.edge(flag, 1))
    family.apply(*family.six[1:])
    said = "".join(family.text(name, "sync", *LOOPBACK) for name in family.six)
    assert "has no room for more mail" in said
    assert 0.5 < mail(family) / 2**20 < 1.05

    assert family.stop("edge") == 0
    family.edge()
    for _ in range(3):
        family.sync(*family.six)
    assert all(map(family.has_list, family.six))


def test_a_group_id_is_checked(family):
    status, _, err = family.run("edge", "edge-sp", "serve", "--allow", "hobbies", *LOOPBACK)
    assert (status, "64 hex digits" in err) == (2, True)
