"""What a stranger on the LAN overhears, and what RFC 6762 asks."""

import json
import subprocess
import sys
from ipaddress import IPv4Address
from pathlib import Path

from groups import USAGE, cluster

from peer.group import keeper
from peer.service.presence import _invites_to
from ppmars_transport import beacons
from sharing.keys import Identity


def test_nodes_probe_then_keep_quiet_are_found_late_and_leave_no_trail(networks):
    networks.plug("laptop", "world", "10.9.0.2/24")
    command = [
        *networks.prefix("laptop"),
        sys.executable,
        Path(__file__).with_name("mdns_scene.py"),
    ]
    packets = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    def heard(*phases, of_edge=False):
        return [
            (packet["kind"], record)
            for packet in packets
            for record in packet["records"]
            if packet["phase"] in phases and record["name"].startswith("12D3") == of_edge
        ]

    for phase, of_edge in ("start", False), ("start", True), ("moved", False):
        kinds = [kind for kind, _ in heard(phase, of_edge=of_edge) if kind != "query"]
        assert kinds[:4] == ["probe", "probe", "probe", "answer"], "section 8.1"
    assert not [p for p in packets if p["phase"] == "quiet" and p["kind"] != "query"], "section 8.3"
    before, after = ([record for _, record in heard(*p)] for p in (("start", "late"), ("moved",)))
    assert not [record for record in before + after if record["port"] or record["address"]]
    for field in "name", "text":
        old, new = ({record[field] for record in each} - {""} for each in (before, after))
        assert old and new and not old & new


def test_a_members_record_has_one_size_and_opens_only_for_its_id():
    id, hosts = Identity().id, [IPv4Address(f"10.0.0.{n}") for n in range(1, 9)]
    one, all_ = (
        beacons.of_member(id, lambda: None)(s, at, 99) for s, at in [("a", hosts[:1]), ("b", hosts)]
    )
    assert (list(one.properties), len(one.properties["at"])) == (["at"], len(all_.properties["at"]))
    assert (one.addresses(id), len(all_.addresses(id))) == (["/ip4/10.0.0.1/tcp/99"], 8)
    assert not one.addresses(Identity().id)


def test_a_stranger_cannot_offer_an_edge_beyond_the_lan_or_break_a_reader():
    id = Identity().id
    assert not beacons.of_edge(id)("", [IPv4Address("11.0.0.1")], 99).addresses(id)
    for properties in {"at": None}, {"at": "zz"}, {"at": "00"}, {"role": "edge"}:
        odd = beacons.Beacon("Ω-2", properties)
        assert (odd.edge, odd.addresses(id), odd.invites_to("club")) == (None, [], False)


async def test_the_groups_name_is_tagged_only_while_an_invite_is_unused(autojump_clock):
    async with cluster(4) as group:
        await group.join("eve", USAGE["eve"])
        assert _invites_to(group.states["ann"], "club") is None
        keeper.make_invite(group.states["ann"], [], group.now())
        assert [_invites_to(group.states[name], "club") for name in ("ann", "ben")] == [
            "club",
            None,
        ]
