"""`edge-sp serve`: the edge's role on libp2p. All that it stores is its key and its port."""

import gc
from collections.abc import Callable, Collection

import trio
from msgspec import Struct

from edge_sp.telemetry import Telemetry
from ppmars import storage
from ppmars_transport import discovery
from ppmars_transport.driver import Driver
from ppmars_transport.libp2p import open_transport
from protocol import names
from protocol.scoring.multiplier import Edge
from protocol.limits import Pace
from protocol.wire import Id
from sharing.keys import Identity


class Stored(Struct):
    seed: Id
    port: int


async def serve(
    listen: str,
    discover: bool,
    groups: Collection[bytes] | None,
    telemetry: Telemetry,
    online: Callable[[str], None],
) -> None:
    path = storage.home() / "edge.json"
    busy = f"An edge is already running in {path.parent}. Stop it, or set another PPMARS_HOME."
    with storage.locked(path, busy=busy):
        stored = storage.load(path, Stored) or Stored(Identity().seed, 0)
        identity = Identity(stored.seed)
        async with (
            open_transport(identity, listen, stored.port) as transport,
            trio.open_nursery() as nursery,
        ):
            storage.save(path, Stored(identity.seed, transport.port))
            edge = Edge(Pace(), groups, telemetry.ended, transport.linked)
            await nursery.start(Driver(transport, edge).run)
            if discover:
                found = discovery.Discovery(lambda: transport.addresses)
                nursery.start_soon(found.run, identity.id, discovery.EDGE)
            gc.freeze()  # libp2p's modules are many, and never garbage
            address = names.whole_address(transport.addresses[0], identity.id)
            telemetry.online(address, lambda: edge.requests, lambda: transport.peers)
            online(address)
