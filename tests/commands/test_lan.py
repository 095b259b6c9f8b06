"""Six members and an edge, each in a network namespace of its own, given no address at all.

The bridge is in a namespace too, so no packet can reach the network of the machine.
"""

import json
import os
import shutil
import subprocess
import time

import pytest
from groups import NAMES, USAGE

from simulation.harness.lab import Lab

MEMBERS = NAMES[:6]
HOSTS = [*MEMBERS, "edge", "late"]


def space(host):
    return f"ppmars-{os.getpid()}-{host}"


def ip(host, command):
    subprocess.run(["ip", "-n", space(host), *command.split()], check=True)


@pytest.fixture
def lab(tmp_path):
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", space("switch")]).returncode:
        pytest.skip("network namespaces are unavailable")
    try:
        for bridge in ("lan", "island"):
            ip("switch", f"link add {bridge} up type bridge mcast_snooping 0")
        with Lab(tmp_path, flags=()) as lab:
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
    for _ in range(20):
        _, out, got = lab.run(name, "peer", "recommend", "--json")
        if out and (got := (json.loads(out)["cohort"], json.loads(out)["edge"])) == expected:
            break
        time.sleep(3)
    return got


def test_no_address_is_needed_and_partitions_and_moves_heal(lab):
    edge = lab.edge().rpartition("/")[2]
    lab.group({name: USAGE[name] for name in MEMBERS})
    result = lab.peer("ben", "recommend")
    assert (result["cohort"], result["edge"]) == (6, edge)

    status, _, err = lab.run("late", "peer", "join", "--group", "hobbies")
    assert (status, "already on this network" in err) == (1, True)

    for host in ("eve", "fay", "edge"):
        ip("switch", f"link set to-{host} master island")
    result = lab.peer("ben", "recommend")
    assert (result["cohort"], result["edge"]) == (4, "local")
    assert "2 of the 4 needed" in lab.run("eve", "peer", "recommend")[2]
    for host in ("eve", "fay", "edge"):
        ip("switch", f"link set to-{host} master lan")
    assert settles(lab, "ben", (6, edge)) == (6, edge)
    assert settles(lab, "eve", (6, edge)) == (6, edge)

    for number, host in enumerate([*MEMBERS, "edge"], 1):  # no stored address is good any more
        ip(host, "address flush dev eth0")
        ip(host, f"address add 10.78.0.{number}/24 dev eth0")
    assert settles(lab, "cat", (6, edge)) == (6, edge)
    assert not [name for name in MEMBERS if "Traceback" in lab.log(name)]
