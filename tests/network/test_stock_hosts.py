"""Stock libp2p hosts stay connected, and learn no more than they must."""

import json
import os
import sys
from pathlib import Path

import pytest
import trio

from ppmars_transport import link
from ppmars_transport.libp2p import open_transport
from protocol import names
from sharing.keys import Identity

HERE = Path(__file__).parent
PROTOCOLS = {"/ppmars/1", "/ipfs/ping/1.0.0", "/ipfs/id/1.0.0"}


@pytest.fixture
async def node(monkeypatch):
    """Its visitors stay for longer than it bears silence, and say nothing but ping."""
    monkeypatch.setattr(link, "SILENCE", 2)
    async with open_transport(Identity()) as transport:
        yield transport, names.whole_address(transport.addresses[0], transport.id)


async def test_ping_and_identify_are_answered_and_streams_are_bounded(node, nursery):
    transport, address = node

    async def greet():
        peer, frame = await transport.receive()
        transport.send(peer, frame)

    nursery.start_soon(greet)
    command = [sys.executable, HERE / "stock_visitor.py", address]
    seen = json.loads((await trio.run_process(command, capture_stdout=True)).stdout)
    assert (set(seen["fields"]), set(seen["protocols"])) == ({"public_key", "protocols"}, PROTOCOLS)
    assert 0 < seen["streams"] < link.STREAMS


@pytest.mark.skipif("JS_LIBP2P" not in os.environ, reason="see docs/networks.md")
async def test_js_libp2p_stays_connected(node):
    ended = await trio.run_process(
        ["node", "--input-type=module", "-", node[1]],
        stdin=(HERE / "stock_visitor.mjs").read_bytes(),
        cwd=os.environ["JS_LIBP2P"],
        capture_stdout=True,
    )
    seen = json.loads(ended.stdout)
    assert (seen["status"], set(seen["protocols"])) == ("open", PROTOCOLS)
    assert seen["addresses"] <= 1, "only the one that it dialled"
