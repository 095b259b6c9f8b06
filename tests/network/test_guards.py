"""Whom a node will dial, and whom an edge will connect."""

from ipaddress import ip_address

import pytest
from groups import cluster

from ppmars_transport import lan
from protocol import messages, wire
from protocol.messages import Forward
from simulation import EDGE


@pytest.mark.parametrize("host", ["0.0.0.0", "169.254.7.7", "224.0.0.1", "10.1.2.3"])
def test_an_address_is_judged_alike_in_its_ipv6_form(host):
    assert lan.is_local(ip_address(f"::ffff:{host}")) == lan.is_local(ip_address(host))


async def test_an_edge_forwards_only_to_a_member_that_has_called_its_roll(autojump_clock):
    async with cluster(4) as group:
        edge, heard = group.tap(EDGE), []
        await group.tap("ben").connect(edge.id, edge.addresses)
        group.tap("ben").transcript = heard
        end = Forward(bytes(32), group.states["ann"].group.id, group.id("ben"), None)

        async def is_forwarded():
            group.tap("ann").send(edge.id, wire.encode(end))
            await group.settle()
            return any(isinstance(messages.decode(frame), Forward) for _, frame in heard)

        assert not await is_forwarded()
        await group.syncer("ben").visit([edge.id])
        assert await is_forwarded()
