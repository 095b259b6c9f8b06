"""The installed commands, each party in a network namespace of its own."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from groups import NAMES, USAGE

from simulation.harness.lab import Lab

MEMBERS = NAMES[:4]


@pytest.fixture
def lab(tmp_path, networks):
    with Lab(tmp_path, flags=()) as lab, ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: lab.load(name, USAGE[name]), MEMBERS))
        lab.prefixes = {name: networks.prefix(name) for name in (*MEMBERS, "edge")}
        yield lab
        assert not [name for name in lab.running if "Traceback" in lab.log(name)]


def form(lab, *arguments):
    keeper, *others = MEMBERS
    lab.join(keeper, *arguments)
    lab.online(keeper)
    for name in others:
        lab.join(name, "--invite", lab.peer(keeper, "invite")["invite"])
    deadline = time.monotonic() + 60
    while online(lab, "ben") != MEMBERS:  # a node is up before it is admitted
        assert time.monotonic() < deadline, lab.log("ben")


def online(lab, name):
    status, out, _ = lab.run(name, "peer", "members", "--json")
    members = [] if status else json.loads(out)["members"]
    return sorted(member["name"] for member in members if member["online"])


def scored(lab, name, *arguments):
    result = lab.peer(name, "recommend", *arguments)
    return result["cohort"], result["edge"]


def test_members_behind_two_nats_and_kept_apart_do_everything_through_the_edge(networks, lab):
    networks.plug("edge", "world", "11.0.0.1/24")
    networks.name("edge.test", "11.0.0.1")
    for number, (router, members) in enumerate([("home", MEMBERS[:2]), ("cafe", MEMBERS[2:])]):
        networks.router(router, "192.168.1.1/24", "world", f"11.0.0.{10 + number}/24")
        for host, name in enumerate(members, 2 + 2 * number):
            networks.plug(
                name, router, f"192.168.1.{host}/24", gateway="192.168.1.1", isolated=True
            )
    named = lab.edge("--listen", "/ip4/0.0.0.0/tcp/4747", "--announce", "/dns/edge.test/tcp/4747")
    address, _, edge = named.partition("/p2p/")
    assert address == "/dns/edge.test/tcp/4747"
    form(lab, "--edge", named)
    assert scored(lab, "ben") == (4, edge)

    lab.stop("cat")
    lab.join("cat", "--edge", f"/ip4/11.0.0.1/tcp/4747/p2p/{edge}")
    lab.online("cat")
    assert scored(lab, "cat", "--local") == (4, "local")

    lab.stop("edge")
    assert online(lab, "dan") == ["dan"], "there was no other way"


def test_a_group_follows_when_every_address_changes(networks, lab):
    for host, name in enumerate(MEMBERS, 1):
        networks.plug(name, "world", f"10.77.0.{host}/24")
    form(lab)
    assert scored(lab, "ben") == (4, "local")
    for host, name in enumerate(MEMBERS, 1):
        networks.ip(name, "address flush dev eth0", f"address add 10.78.0.{host}/24 dev eth0")
    time.sleep(5)
    assert scored(lab, "cat") == (4, "local")
    assert not [name for name in MEMBERS if "planning again" in lab.log(name)]
