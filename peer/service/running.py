"""`peer join`: enter or found a group if need be, and then stay online in it."""

import gc
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import trio

from peer.group import folders, founder, joining
from peer.group.state import State
from peer.node.device import Device
from peer.node.presence import Node, Surroundings
from peer.node.requester import Requester
from peer.service import commands
from peer.service.commands import Commands
from peer.usage import profile
from ppmars import storage
from ppmars.errors import Failure
from ppmars_transport import Transport, discovery, local
from ppmars_transport.discovery import Discovery
from ppmars_transport.libp2p import open_transport
from ppmars_transport.runtime import in_thread
from protocol import invite, limits, names
from protocol.group.invite import Invite
from protocol.wire import Id
from sharing.keys import Identity

REFRESH = 6 * limits.HOUR
_LOOK_AROUND = 1.5
_PENDING = "joining.json"


@dataclass(frozen=True)
class Settings:
    group: str
    name: str
    invite: Invite | None
    threshold: int
    listen: str
    edge: Mapping[bytes, Sequence[str]]
    discover: bool
    found: bool
    """Found the group even if one of its name is on the network."""


@dataclass(frozen=True)
class Terminal:
    online: Callable[[str], None]
    founded: Callable[[str], None]
    notify: Callable[[str], None]
    ask_for_invite: Callable[[], str]


async def stay_online(settings: Settings, terminal: Terminal) -> None:
    """The caller holds the lock on the group's folder."""
    home, folder = storage.home(), folders.folder(settings.group)
    device, state = Device.at(home), State.load(folder)
    if state and settings.invite and settings.invite.founder != state.group.founder:
        raise Failure(f"You are in another group called {settings.group}. Run `peer leave` first.")
    identity = state.identity if state else _new_identity(folder)
    port = state.notes.port if state else 0
    async with (
        open_transport(identity, settings.listen, port) as transport,
        trio.open_nursery() as nursery,
    ):
        found = Discovery(lambda: transport.addresses)
        is_new = state is None
        state = state or await _enter(identity, transport, settings, terminal, found)
        state.notes.port = transport.port
        state.save()
        (folder / _PENDING).unlink(missing_ok=True)

        around = Surroundings(
            lambda: settings.edge or found.find(discovery.EDGE), found.addresses, terminal.notify
        )
        node = Node(state, device, transport, around)
        requester = Requester(node)
        served = Commands(requester, home)
        await nursery.start(node.run)
        if settings.discover:
            nursery.start_soon(found.run, node.id, discovery.beacon(settings.group))
        nursery.start_soon(node.tend)
        nursery.start_soon(_fail_when_evicted, node)
        nursery.start_soon(_refresh, home, terminal)
        await nursery.start(local.serve, folder, partial(commands.serve, served))
        await requester.key()
        gc.freeze()  # libp2p's modules are many, and never garbage
        terminal.online(names.whole_address(transport.addresses[0], node.id))
        if is_new and state.group.founder == node.id:
            terminal.founded((await served.invite(terminal.notify))["invite"])

        await served.stop.wait()
        nursery.cancel_scope.cancel()


async def _enter(
    identity: Identity,
    transport: Transport,
    settings: Settings,
    terminal: Terminal,
    found: Discovery,
) -> State:
    folder, offer = folders.folder(settings.group), settings.invite
    if settings.discover and not settings.found:
        with trio.move_on_after(_LOOK_AROUND):
            await found.run()
    if not offer and found.find(discovery.beacon(settings.group)):
        offer = invite.parse(await in_thread(terminal.ask_for_invite))
    if not offer:
        return founder.found(identity, settings.group, settings.threshold, settings.name, folder)
    if offer.group != settings.group:
        raise Failure(f"This invite is for the group {offer.group}. Use that name with --group.")
    sighted = found.addresses(offer.founder)
    return await joining.redeem(identity, transport, offer, settings.name, folder, sighted)


def _new_identity(folder: Path) -> Identity:
    """Stored before joining, so that a kill cannot spend an invite on a key that is then lost."""
    identity = Identity(storage.load(folder / _PENDING, Id))
    storage.save(folder / _PENDING, identity.seed)
    return identity


async def _refresh(home: Path, terminal: Terminal) -> None:
    while True:
        try:
            await in_thread(partial(profile.refresh, home))
        except (Failure, OSError) as error:
            terminal.notify(f"Usage was not refreshed: {error}")
        await trio.sleep(REFRESH)


async def _fail_when_evicted(node: Node) -> None:
    await node.evicted.wait()
    if not node.leaving:
        name = node.group.charter.name
        raise Failure(f"You are no longer in {name}. Run `peer leave`, and ask for a new invite.")
