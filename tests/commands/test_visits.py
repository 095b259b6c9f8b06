"""People who are never online together get a list, and always know what they wait for."""

import itertools
import json

import pytest

from simulation.harness.lab import LOOPBACK

STATUS = {"group", "members", "keeper", "counted", "counted_at", "my_ballot", "waiting_for"}


def test_six_processes_and_an_edge_that_never_meet_all_get_a_list(family):
    edge = family.edge()
    for name in family.six:
        family.load(name, family.usage[name])
        family.join(name, *(["--edge", edge] if name == "ann" else ["--invite", family.invite()]))
        family.online(name)
        assert family.stop(name) == 0
    assert "waits for its keeper" in family.log("fay")
    assert "Waiting for the keeper to admit you" in family.error("fay", "recommend")

    visits = dict.fromkeys(family.six, 1)
    for name in itertools.islice(itertools.cycle(family.six), 5 * 6):
        if not all(map(family.has_list, family.six)):
            status, out, err = family.process(name, "peer", "sync", "--json", *LOOPBACK)
            assert status == 0, err
            assert json.loads(out)["groups"][0].keys() >= STATUS
            visits[name] += 1
    assert all(map(family.has_list, family.six))
    assert max(visits.values()) == 4


@pytest.mark.parametrize(
    ("keepers_turn", "spare_invites", "asker", "asks_after"),
    [(0, 0, None, 0), (5, 0, None, 0), (2, 2, "ann", 2), (5, 2, "fay", 1), (0, 2, "cat", 2)],
)
def test_six_visits_are_enough_in_any_order(family, keepers_turn, spare_invites, asker, asks_after):
    """With invites to spare, the keeper waits for a wish. Without, it needs none."""
    keeper, *order = family.six
    family.load(keeper, family.usage[keeper])
    family.enter(keeper, edge=family.edge())
    family.apply(*order)
    for _ in range(spare_invites):
        family.invite()
    order.insert(keepers_turn, keeper)
    for visits in range(1, 6):
        if visits == asks_after:
            assert not family.has_list(asker)
        family.sync(*order)
    assert all(map(family.has_list, order))


def test_six_with_no_edge_get_a_list_by_meeting_in_pairs(family):
    """Each meets two neighbours only. A meeting is a visit of both."""
    names, visits = family.six, dict.fromkeys(family.six, 0)
    for name in names:
        family.load(name, family.usage[name])
    family.join("ann")
    family.online("ann")
    for name in names[1:]:
        family.enter(name, family.invite())
        visits["ann"] += 1
        visits[name] += 1
    family.stop("ann")

    for place in itertools.islice(itertools.cycle([0, 2, 4]), 18):
        if all(map(family.has_list, names)):
            break
        family.join(host := names[place])
        family.online(host)
        for guest in names[place - 1], names[place + 1]:
            family.sync(guest)
            visits[host] += 1
            visits[guest] += 1
        family.stop(host)
    assert visits["ann"] <= 11
    assert all(map(family.has_list, names))
    assert "two members must be online at once" in family.text("ben", "sync", *LOOPBACK)


def test_each_step_names_whom_it_waits_for(family):
    assert "peer join --group NAME" in family.error("ann", "recommend")
    assert family.peer("ann", "status") == {"groups": []}
    family.enter("ann", edge=family.edge())
    waiting = family.error("ann", "recommend")
    assert "Waiting for 3 more to join. Invite them with `peer invite`." in waiting
    assert "No usage is imported" in waiting

    family.apply("ben", "cat", "dan")
    assert set(family.sync("ann")["waiting_for"]) == {"ann", "ben", "cat", "dan"}
    assert "to vote: you, " in family.text("ann", "status")
    status = family.sync("ben")
    assert (status["my_ballot"], status["counted"], status["counted_at"]) == ("waiting", 0, None)
    assert "no usage yet, or have not agreed to vote: ann." in family.text("ben", "status")
    family.sync("cat", "dan")
    waiting = family.error("dan", "recommend")
    assert "Waiting for ann, the keeper, to come online and call the count." in waiting
    assert "Run `peer sync`" in waiting

    assert set(family.sync("ann")["waiting_for"]) == {"ben", "cat", "dan"}
    status = family.sync("ben", "cat", "dan")
    assert (status["my_ballot"], status["counted"], status["waiting_for"]) == ("counted", 3, [])
    assert family.sync("ann")["my_ballot"] == "none"
    assert family.apps("ann")
    assert "run `peer scan` or `peer add`" in family.text("ann", "recommend")


def test_a_keeper_is_never_told_to_wait_for_itself(family):
    family.load("ann", family.usage["ann"])
    family.enter("ann", edge=family.edge())
    family.apply("ben", "cat", "dan")
    family.invite(), family.invite()
    assert "starts once someone runs `peer recommend`" in family.sync("ann")["next_step"]
    assert "Waiting for ann, the keeper" in family.sync("ben")["next_step"]
    assert "Run `peer sync` to start the poll." in family.error("ann", "recommend")


def test_each_ballot_that_comes_is_one_less_to_wait_for(family):
    """A requester waits only if those online can fill the need, so it must not be overstated."""
    family.load("ann", family.usage["ann"])
    family.enter("ann", edge=family.edge())
    family.apply("ben", "cat", "dan")
    for name, needed in ("ann", 3), ("ben", 2), ("cat", 1):
        assert f"Waiting for {needed} more to vote" in family.sync(name)["next_step"]


def test_the_list_needs_no_node_and_nobody_online(six):
    result = six.peer("ben", "recommend", "--top", 3)
    assert (result["cohort"], result["edge"], result["scored_at"]) == (0, None, None)
    assert (result["counted"], result["counted_at"]) == (6, six.status("ben")["counted_at"])
    first, *_ = apps = [each["app"] for each in result["recommendations"]]
    assert len(apps) == 3
    assert not set(apps) & {row["app"] for row in six.peer("ben", "profile")["apps"]}
    assert result["recommendations"][0]["label"] in six.text("ben", "recommend")
    six.peer("ben", "hide", first)
    assert first not in six.apps("ben")
    assert "did not answer" in six.text("ben", "sync", *LOOPBACK)


def test_a_newcomer_gets_the_list_at_once_and_may_vote_without_a_batch(six):
    six.edge()
    six.apply("gus")
    assert six.sync("ann", "gus")["my_ballot"] == "waiting"
    assert six.apps("gus")
    assert "`peer vote --now`" in six.text("gus", "status")

    assert "add --yes" in six.error("gus", "vote", "--now")
    assert "can tell which" in six.text("gus", "vote", "--now", typed="n\n", status=1)
    six.sync("gus", *six.six)
    assert six.sync("gus")["counted"] == 6

    assert "Run `peer sync` to tell the others" in six.text("gus", "vote", "--now", "--yes")
    six.sync("gus", *six.six)
    status = six.sync("gus")
    assert (status["counted"], status["my_ballot"]) == (7, "counted")


def test_told_shows_the_ballot_and_no_hidden_app(family):
    family.peer("ann", "add", "Firefox", "Signal", "VLC", "Spotify", "Tinder")
    family.enter("ann", edge=family.edge())
    assert "No ballot has been sent" in family.text("ann", "told")
    family.apply("ben", "cat", "dan")
    family.sync("ann")

    told = family.peer("ann", "told")
    assert told.keys() >= {"votes", "answers", "tips"}
    assert len(told["votes"]) == len(family.state("ann").notes.votes.yeses)
    real = {vote["label"] for vote in told["votes"] if not vote["decoy"]}
    assert real
    assert real <= {r["label"] for r in family.peer("ann", "profile")["apps"] if not r["hidden"]}
    assert "Tinder" not in real
    assert "Decoy votes" in family.text("ann", "told")


def test_one_damaged_group_does_not_keep_the_others_from_their_visit(six):
    six.enter("ann", group="work")
    (six.home("ann") / "groups" / "hobbies" / "group.json").write_text("{")
    for command in ["status"], ["sync", *LOOPBACK]:
        status, out, err = six.run("ann", "peer", *command, "--json")
        assert [group["group"] for group in json.loads(out)["groups"]] == ["work"]
        assert (status, "damaged" in err) == (1, True)
    assert six.peer("ann", "leave", "--group", "hobbies")["told"] == 0
    assert six.status("ann")["group"] == "work"
