"""Five members and an edge, each in a network namespace of its own, given no address at all.

The bridge is in a namespace too, so no packet can reach the network of the machine.
"""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

MEMBERS = ["ann", "ben", "cat", "dan", "eve"]
HOSTS = [*MEMBERS, "edge", "late"]

ONLOOKER = """
import json, sys, time, zeroconf
mdns, kind, names = zeroconf.Zeroconf(), "_ppmars._tcp.local.", set()
zeroconf.ServiceBrowser(mdns, kind, [lambda name, **_: names.add(name)])
deadline = time.monotonic() + 30
while len(names) < int(sys.argv[1]) and time.monotonic() < deadline:
    time.sleep(0.05)
records = [zeroconf.ServiceInfo(kind, name) for name in list(names)]
for record in records:
    record.request(mdns, 300)  # a member's has no address, so zeroconf never thinks it whole
print(json.dumps([[r.name, r.server, *r.decoded_properties.values()] for r in records]))
"""


def space(host):
    return f"ppmars-{os.getpid()}-{host}"


def ip(host, command):
    subprocess.run(["ip", "-n", space(host), *command.split()], check=True)


@pytest.fixture
def lab(family):
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", space("switch")]).returncode:
        pytest.skip("network namespaces are unavailable")
    try:
        for bridge in ("lan", "island"):
            ip("switch", f"link add {bridge} up type bridge mcast_snooping 0")
        for name in MEMBERS:
            family.load(name, family.usage[name])
        family.flags = ()  # only now, as every party is about to get its namespace
        with family as lab:
            for number, host in enumerate(HOSTS, 1):
                subprocess.run(["ip", "netns", "add", space(host)], check=True)
                ip("switch", f"link add to-{host} type veth peer name eth0 netns {space(host)}")
                ip("switch", f"link set to-{host} master lan up")
                ip(host, f"address add 10.77.0.{number}/24 dev eth0")
                ip(host, "link set eth0 up")
                ip(host, "link set lo up")
                lab.prefixes[host] = ["ip", "netns", "exec", space(host)]
            yield lab
    finally:
        for host in ["switch", *HOSTS]:
            subprocess.run(["ip", "netns", "delete", space(host)], capture_output=True)


def settles(lab, name, expected):
    """The cohort and edge that a member gets, once the network has had time to mend."""
    for _ in range(60):
        _, out, got = lab.run(name, "peer", "recommend", "--json")
        if out and (got := (json.loads(out)["cohort"], json.loads(out)["edge"])) == expected:
            break
        time.sleep(1)
    return got


def members_records(lab):
    """What anyone on the network reads of the members."""
    command = [*lab.prefixes["late"], sys.executable, "-c", ONLOOKER, str(len(MEMBERS) + 1)]
    records = json.loads(subprocess.check_output(command))
    return [record for record in records if "edge" not in record]


def test_no_address_is_needed_and_partitions_and_moves_heal(lab):
    edge = lab.edge().rpartition("/")[2]
    lab.join("ann")
    lab.online("ann")
    for name in MEMBERS[1:]:
        lab.join(name, "--invite", lab.invite())
    ids = [lab.online(name).rpartition("/")[2] for name in MEMBERS[1:]]

    lab.awaits("ann", "To use it later: ")
    assert settles(lab, "ben", (5, "local")) == (5, "local")
    assert not list(lab.home("edge").glob("mail/*"))
    lab.peer("ann", *lab.log("ann").partition("To use it later: peer ")[2].splitlines()[0].split())
    assert settles(lab, "ben", (5, edge)) == (5, edge)

    assert "already on this network" in lab.error("late", "join", "--group", "Hobbies")
    before = members_records(lab)
    words = [word for record in before for word in record]
    assert len(before) == len(MEMBERS)
    assert not [id for id in ids if id.lower() in " ".join(words).lower()]
    assert sorted(map(len, before)) == [3, 3, 3, 3, 4]  # the keeper's alone has the group's tag

    for host in ("eve", "edge"):
        ip("switch", f"link set to-{host} master island")
    assert settles(lab, "ben", (4, "local")) == (4, "local")
    assert settles(lab, "eve", (0, None)) == (0, None)
    for host in ("eve", "edge"):
        ip("switch", f"link set to-{host} master lan")
    assert settles(lab, "eve", (5, edge)) == (5, edge)

    for number, host in enumerate(HOSTS, 1):  # no stored address is good any more
        ip(host, "address flush dev eth0")
        ip(host, f"address add 10.78.0.{number}/24 dev eth0")
    assert settles(lab, "cat", (5, edge)) == (5, edge)
    after = members_records(lab)
    assert len(after) == len(MEMBERS)
    lasting = {word for word in words if len(word) > 4} & {w for record in after for w in record}
    assert not lasting
    assert [lab.log(name).count("There is an edge") for name in MEMBERS] == [1, 0, 0, 0, 0]


def test_a_keeper_who_only_visits_is_told_of_an_edge_once(lab):
    lab.edge()
    lab.enter("ann")
    assert "There is an edge" in lab.text("ann", "sync")
    assert "There is an edge" not in lab.text("ann", "sync")
    assert not lab.state("ann").group.edges
