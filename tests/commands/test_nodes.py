"""Nodes that stay online: live scoring, faults, and one node for all of a user's groups."""

import json
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, build_opener

import pytest

from ppmars import system
from simulation.harness.lab import LOOPBACK

posix = pytest.mark.skipif(system.WINDOWS, reason="Windows lacks these signals")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def scored(family, name):
    result = family.peer(name, "recommend")
    assert result["recommendations"]
    return result["cohort"], result["edge"]


def online(family, name, *arguments):
    return {m["name"] for m in family.peer(name, "members", *arguments)["members"] if m["online"]}


@posix
def test_a_group_lives_through_faults(family):
    port = free_port()
    address = family.edge("--metrics", port)
    edge = address.rpartition("/")[2]
    family.group({name: family.usage[name] for name in family.six}, "--edge", address)
    assert scored(family, "ben") == (6, edge)
    assert "6 took part" in family.text("ben", "recommend")
    assert family.peer("cat", "told")["answers"]
    assert family.peer("ben", "doctor")["ok"]

    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as page:
        lines = page.read().decode().splitlines()
    metrics = dict(line.rsplit(" ", 1) for line in lines if line.startswith("ppmars"))
    assert metrics['ppmars_requests_total{outcome="done"}'] == "2.0"
    assert (metrics["ppmars_open_requests"], metrics["ppmars_peers"]) == ("0.0", "6.0")
    assert float(metrics["ppmars_mail_bytes"]) > 1e6
    logged = [json.loads(line) for line in family.log("edge").splitlines()]
    assert set(logged[1]) == {"time", "event", "outcome", "group", "cohort", "seconds"}

    family.kill("ann")
    family.running["fay"].send_signal(signal.SIGSTOP)
    assert scored(family, "ben") == (4, edge)
    family.running["fay"].send_signal(signal.SIGCONT)
    assert family.stop("edge") == 0
    assert scored(family, "ben") == (5, "local")

    assert [family.stop("cat", signal.SIGINT), family.stop("dan", signal.SIGTERM)] == [0, 0]
    assert online(family, "ben") == {"ben", "eve", "fay"}
    assert scored(family, "ben") == (0, None)
    assert "Fitted to your taste" in family.text("ben", "recommend")
    family.join("ann")
    family.online("ann")
    assert family.peer("cat", "leave")["told"] == 4


def test_managing_a_group_while_online(family):
    family.join("ann")
    address = family.online("ann")
    assert "already running" in family.error("ann", "join", *LOOPBACK)
    taken = ["--listen", address.partition("/p2p")[0], "--no-discovery"]
    assert "Cannot listen" in family.error("eve", "join", "--group", "other", *taken)

    family.awaits("ann", "--invite")
    code = family.log("ann").partition("--invite")[2].split()[0]
    family.join("ben", "--invite", code)
    family.join("cat", "--invite", family.invite(), "--threshold", 7)
    family.online("ben"), family.online("cat")
    assert "it was used" in family.error("dan", "join", "--invite", code, *LOOPBACK)
    family.awaits("ann", "ben joined hobbies")
    family.awaits("cat", "--threshold counts only when founding")
    assert "Waiting for 1 more to join" in family.text("ben", "doctor", status=1)

    assert family.peer("ann", "trust", "ben", 0.9)["trust"] == 0.9
    assert family.peer("ann", "trust", "ben", "--reset")["trust"] == 0.5
    assert "peer sync" not in family.text("ann", "evict", "cat")
    assert family.running["cat"].wait(60) == 1
    assert "no longer in hobbies" in family.log("cat")
    assert "no longer in hobbies" in family.error("cat", "members")

    assert family.peer("ann", "leave") == {"left": "hobbies", "told": 1, "successor": "ben"}
    assert family.running["ann"].wait(60) == 0
    family.awaits("ben", "ann is no longer in hobbies")
    assert family.status("ben")["keeper"] == "ben"


def test_an_applicant_who_stays_online_is_let_in_or_can_leave(six):
    six.edge()
    for name in "gus", "hal":
        six.join(name, "--invite", six.invite())
    six.online("gus"), six.online("hal")
    assert six.status("gus")["step"] == six.sync("gus")["step"] == "admission"
    assert "not in hobbies yet" in six.error("gus", "members")
    six.peer("hal", "leave")
    assert six.running["hal"].wait(60) == 0
    assert six.peer("hal", "status") == {"groups": []}
    six.sync("ann")
    six.awaits("gus", "You are now in hobbies")
    assert six.apps("gus")


@pytest.mark.parametrize("first_to_end", ["hobbies", "../work"])
@pytest.mark.parametrize("how", ["stop", "kill", "leave"])
def test_either_of_two_groups_stays_online_without_the_other(family, first_to_end, how):
    """The first `peer join` is the node. Commands wait while the second takes over."""
    parties = {"hobbies": "ann", "../work": "second"}
    family.homes["second"] = "ann"
    for group, party in parties.items():
        family.join(party, group=group)
        family.online(party)
    assert "several groups (../work, hobbies)" in family.error("ann", "members")
    assert len(family.peer("ann", "sync", *LOOPBACK)["groups"]) == 2

    ending = parties.pop(first_to_end)
    [(group, party)] = parties.items()
    if how == "leave":
        family.peer("ann", "leave", "--group", first_to_end)
        assert family.running[ending].wait(60) == 0
    else:
        assert getattr(family, how)(ending) in (0, None)
        assert "not running" in family.error("ann", "members", "--group", first_to_end)
    assert online(family, "ann", "--group", group) == {party}
    family.enter("ben", family.invite("ann", "--group", group), group=group)
    assert family.status("ben")["members"] == 2
    assert family.stop(party) == 0
    assert "not running" in family.error("ann", "members", "--group", group)


def test_commands_that_race_with_visits_all_take_effect(six):
    six.edge()
    tips = [["tip", app] for app in ("signal", "vlc", "firefox")]
    commands = [["sync", *LOOPBACK], ["sync", *LOOPBACK], ["recommend"], *tips]
    with ThreadPoolExecutor(len(commands)) as pool:
        six.join("ben")
        results = list(pool.map(lambda command: six.process("ben", "peer", *command), commands))
    assert [status for status, _, _ in results] == [0] * len(commands), results
    six.online("ben")
    six.sync("ben", "cat")
    assert len(six.peer("cat", "tips")["tips"]) == 3


def test_commands_that_need_no_network_do_not_import_it(six):
    script = (
        "import sys; from peer.cli import main\n"
        "for command in '--help', 'status', 'recommend', 'told', 'tips', 'invite':\n"
        "    main([command], standalone_mode=False)\n"
        "print(sorted({'libp2p', 'trio', 'numpy', 'gmpy2'} & set(sys.modules)))"
    )
    with six.at_home("ann"):
        printed = subprocess.check_output([sys.executable, "-c", script], errors="replace")
    assert printed.endswith("[]\n")
