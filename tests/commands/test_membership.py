"""Coming in, going out, and passing the keeper's role on, with no node left running."""

import stat

import pytest
from msgspec import structs

from ppmars import system
from ppmars.errors import Failure
from protocol.group.invite import parse
from protocol.limits import DAY
from simulation.harness.lab import LOOPBACK


def test_an_application_waits_and_can_be_given_up(six):
    six.edge()
    six.apply("gus", "hal")
    assert six.sync("gus")["members"] == 0
    assert "not in hobbies yet" in six.error("gus", "tips")
    assert six.peer("hal", "leave")["told"] == 0
    assert not (six.home("hal") / "groups" / "hobbies").exists()
    six.stop("edge")
    assert "nor its edge can be reached" in six.text("gus", "sync", *LOOPBACK)
    six.edge()
    assert six.sync("ann", "gus")["keeper"] == "ann"


def test_a_used_invite_is_refused_at_a_later_visit(six):
    six.edge()
    code = six.invite()
    six.enter("gus", code)
    six.sync("ann")
    six.enter("hal", code)
    six.sync("ann")
    assert "Ask for a new invite" in six.error("hal", "sync", *LOOPBACK)
    assert six.peer("hal", "status") == {"groups": []}
    six.enter("hal", six.invite())
    assert six.sync("ann", "hal")["members"] == 8


def test_an_invite_that_nobody_answers_stays_good(six):
    code = six.invite()
    assert "mistyped" in six.error("gus", "join", "--invite", code[:-1], *LOOPBACK)
    assert "invite is still good" in six.error("gus", "join", "--invite", code, *LOOPBACK)
    other = ["--group", "chess", "--invite", code]
    assert "is for the group hobbies" in six.error("gus", "join", *other, *LOOPBACK)
    six.edge()
    six.enter("gus", code)
    assert six.sync("ann")["members"] == 7


def test_an_evicted_member_is_told_and_comes_back_only_with_a_new_invite(six):
    six.edge()
    six.enter("gus", first := six.invite())
    six.sync("ann", "gus")
    assert "Only the keeper can evict. Ask ann." in six.error("ben", "evict", "cat")
    assert "Run `peer sync` to tell the others" in six.text("ann", "evict", "Gus")
    six.sync("ann")
    with pytest.raises(Failure, match="no longer in hobbies"):
        six.enter("gus", first)
    assert "no longer in hobbies" in six.error("gus", "sync", *LOOPBACK)
    assert "no longer in hobbies" in six.error("gus", "recommend")

    six.enter("gus", six.invite())
    assert six.sync("ann", "gus")["members"] == 7
    assert six.apps("gus")


@pytest.mark.parametrize("evicted", [False, True])
def test_someone_who_comes_back_has_no_vote_counted_twice(six, evicted):
    def count(*newcomers):
        six.apply(*newcomers)
        six.sync("ann", *newcomers, *six.six, "ann")
        return six.state("ann").count

    six.edge()
    first = count("gus", "hal", "ida")
    votes = six.state("gus").notes.votes
    lone = set(votes.yeses) - first.votes.keys()
    if evicted:
        six.peer("ann", "evict", "gus")
    else:
        assert six.peer("gus", "leave")["told"] == 1
    six.sync("ann")
    assert count("gus", "jo", "kit") == first, "an empty ballot is no cover for two others"
    assert six.state("gus").notes.votes == votes
    six.state("gus").note(votes=structs.replace(votes, began=votes.began - DAY))
    six.sync("gus")
    second = count()
    assert (first.members, second.members) == (9, 12)
    assert six.state("gus").notes.votes.yeses[: len(votes.yeses)] == votes.yeses
    others = {at for name in ("jo", "kit") for at in six.state(name).notes.votes.yeses}
    assert lone - others
    assert not (lone - others) & second.votes.keys()


def test_leaving_with_no_node_tells_the_group(six):
    six.edge()
    assert six.peer("fay", "leave") == {"left": "hobbies", "told": 1, "successor": None}
    assert six.peer("fay", "profile")["apps"]
    assert six.sync("ann")["members"] == 5
    heir = list(six.state("ann").group.members.values())[1].name
    assert f"You left hobbies. {heir} is now the keeper." in six.text("ann", "leave", typed="y\n")
    status = six.sync(heir, "cat")
    assert (status["members"], status["keeper"]) == (4, heir)
    assert six.apps("cat")


def test_a_keeper_whom_nobody_hears_is_warned_and_the_seats_appoint_another(six):
    doors = parse(six.invite()).doors
    assert "no member or edge can be reached" in six.text("ann", "leave", typed="y\nn\n", status=1)
    assert six.status("ann")["keeper"] == "ann"
    assert parse(six.invite()).doors == doors
    assert "`peer appoint`" in six.text("ann", "leave", "--yes")

    six.edge()
    for seat in "ben", "cat", "dan":
        assert six.peer(seat, "appoint", "fay")["name"] == "fay"
    assert six.sync("ben", "cat", "dan", "fay")["keeper"] == "ann"
    six.peer("eve", "appoint", "fay")
    assert six.sync("eve", "fay", "ben")["keeper"] == "fay"
    six.apply("gus", keeper="fay")
    assert six.sync("fay", "gus")["members"] == 7


def test_a_handover_passes_every_right_on(six):
    six.edge()
    assert "keeper already" in six.error("ann", "handover", "ann")
    assert six.peer("ann", "handover", "cat").keys() == {"id", "name"}
    assert "Ask cat" in six.error("ann", "invite")
    assert six.sync("ann", "cat")["keeper"] == "cat"
    six.apply("gus", keeper="cat")
    assert six.sync("cat", "gus")["members"] == 7


def test_the_keeper_chooses_the_edge_for_all(six):
    old = six.edge()
    six.start("new", "edge-sp", "serve")
    new = six.online("new")
    assert "Only the keeper" in six.error("ben", "edge", new)
    assert six.peer("ann", "invite")["names_edge"]
    six.peer("ann", "edge", new)
    six.peer("ann", "tip", "signal")
    six.sync("ann", "ben")
    six.stop("edge")
    assert old.partition("/p2p")[0] not in six.text("ben", "sync", *LOOPBACK)
    assert six.peer("ben", "tips")["tips"]
    six.stop("new")
    assert six.edge() == old
    assert f"`peer sync --edge {old}`" in six.text("ann", "edge", old)
    six.peer("ben", "sync", "--edge", old, *LOOPBACK)
    assert six.state("ben").group.edges == six.state("ann").group.edges
    six.peer("ann", "edge", "--none")
    assert "Your node must be running then" in six.text("ann", "invite")


def test_a_group_is_the_same_however_its_name_is_typed(six):
    six.join("ann", "--threshold", 5, "--name", "anna", group=" Hobbies")
    six.online("ann")
    six.awaits("ann", "--threshold counts only when founding. That of hobbies is 4.")
    six.awaits("ann", "You are called ann in hobbies.")
    assert [group["group"] for group in six.peer("ann", "status")["groups"]] == ["hobbies"]
    assert six.apps("ann", "--group", "HOBBIES")
    assert "Yours are: hobbies" in six.error("ann", "tips", "--group", "hobies")


def test_nothing_is_sent_or_stored_unless_the_user_agrees(family):
    family.peer("ann", "add", "Firefox")
    shown = family.text("ann", "join", "--group", "g", *LOOPBACK, typed="n\n", status=1)
    assert "Firefox" in shown
    assert "cannot prove it" in shown
    assert not (family.home("ann") / "groups").exists()


@pytest.mark.skipif(system.WINDOWS, reason="Windows has no modes")
def test_a_groups_files_are_its_owners_alone(counted_homes):
    files = [path for path in counted_homes.glob("*/**/*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}


@pytest.mark.parametrize(
    "command",
    [
        ["join", "--group", "g", "--listen", "localhost:80", "--no-discovery"],
        ["join", "--group", "g", "--edge", "/ip4/127.0.0.1/tcp/1", *LOOPBACK],
        ["join", "--group", "g", "--threshold", "2", *LOOPBACK],
        ["join", "--group", "\x1b[2J", *LOOPBACK],
        ["join", "--group", " ", *LOOPBACK],
        ["recommend", "--avoid", "everything"],
        ["trust", "ann", "nan"],
        ["edge"],
        ["vote"],
    ],
    ids=lambda command: ascii(" ".join(command[:5])),
)
def test_wrong_usage_exits_with_2(family, command):
    assert "Error:" in family.error("ann", *command, status=2)
