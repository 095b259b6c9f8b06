"""`edge-sp serve`: the edge on libp2p. It stores its key, its port, and each group's mail."""

import gc
from collections.abc import Callable, Collection

import trio
from msgspec import Struct

from edge_sp.telemetry import Telemetry
from ppmars import storage
from ppmars_transport import beacons
from ppmars_transport.discovery import Discovery
from ppmars_transport.driver import Driver
from ppmars_transport.libp2p import open_transport
from ppmars_transport.shelf import FolderShelf
from protocol import names
from protocol.edge import Edge
from protocol.limits import Pace
from protocol.mail.office import PostOffice, Quota
from protocol.scoring.multiplier import Multiplier
from protocol.wire import Id
from sharing.keys import Identity


class Stored(Struct):
    seed: Id
    port: int


async def serve(
    listen: str,
    announce: str | None,
    discover: bool,
    groups: Collection[bytes] | None,
    quota: Quota,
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
            office = _office(groups, quota)
            multiplier = Multiplier(Pace(), office.serves, telemetry.ended, transport.linked)
            edge = Edge(office, multiplier, transport.is_crowded)
            await nursery.start(Driver(transport, edge).run)
            if discover:
                nursery.start_soon(Discovery().run, transport, beacons.of_edge(identity.id))
            gc.freeze()  # libp2p's modules are many, and never garbage
            address = names.whole_address(announce or transport.addresses[0], identity.id)
            telemetry.online(
                address, lambda: multiplier.requests, lambda: transport.peers, lambda: office.size
            )
            online(address)


def _office(allowed: Collection[bytes] | None, quota: Quota) -> PostOffice:
    mail = storage.home() / "mail"
    stored = [bytes.fromhex(folder.name) for folder in mail.glob("[0-9a-f]" * 64)]
    return PostOffice(
        lambda id: FolderShelf(mail / id.hex()), stored, allowed, quota, Pace.patience
    )
