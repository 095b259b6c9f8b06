"""The running node's side of `peer.service.control`: what each command does."""

import json
import logging
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import trio

from peer.group import founder
from peer.node.requester import Requester
from peer.recommending import results
from peer.usage import profile
from ppmars.errors import Failure
from ppmars_transport.local import AsyncLine
from protocol import names
from protocol.messages import Reason

log = logging.getLogger(__name__)

Progress = Callable[[str], None]


class Commands:
    """Each public coroutine is a command. Its keyword arguments are the command's options."""

    def __init__(self, requester: Requester, home: Path) -> None:
        self._requester, self._node, self._home = requester, requester.node, home
        self.stop = trio.Event()

    @property
    def leaving(self) -> bool:
        return self._node.leaving

    async def recommend(
        self, progress: Progress, *, top: int, model: str, avoid: list[str], local: bool
    ) -> dict[str, Any]:
        node = self._node
        scores = await self._requester.ask(train=model == "poisson", local=local, progress=progress)
        label = partial(profile.label, self._home)
        return results.present(scores, node.device.profile(), node.id, label, top, avoid)

    async def invite(self, progress: Progress) -> dict[str, Any]:
        node = self._node
        invite = founder.invite(node.state, node.transport.addresses, node.around.clock())
        return {"invite": invite.code}

    async def members(self, progress: Progress) -> dict[str, Any]:
        node = self._node
        call = await node.roll_call()
        return {
            "members": [
                {
                    "id": names.peer_id(id),
                    "name": member.name,
                    "online": id == node.id or id in call.present,
                    "trust": 1.0 if id == node.id else node.state.standing(id).value,
                    "me": id == node.id,
                    "founder": id == node.group.founder,
                    "addresses": list(dict.fromkeys(node.addresses(id))),
                    "refusal": why if isinstance(why := call.causes.get(id), Reason) else None,
                }
                for id, member in node.group.members.items()
            ]
        }

    async def status(self, progress: Progress) -> dict[str, Any]:
        node, group = self._node, self._node.group
        edges = []
        for edge, addresses in node.around.edges().items():
            edges.append(
                {
                    "id": names.peer_id(edge),
                    "addresses": list(addresses),
                    "online": await node.reaches(edge),
                }
            )
        return await self.members(progress) | {
            "group": group.id.hex(),
            "threshold": group.charter.threshold,
            "catalogue": len(node.group.catalogue.apps) if node.group.catalogue else 0,
            "edges": edges,
            "tasks": trio.lowlevel.current_statistics().tasks_living,
        }

    async def trust(
        self, progress: Progress, *, member: str, value: float | None
    ) -> dict[str, Any]:
        id = self._find(member)
        if id == self._node.id:
            raise Failure("That is you. Name another member; `peer members` lists them.")
        self._node.state.judge([id], lambda standing: standing.fixed_at(value))
        return self._about(id) | {"trust": self._node.state.standing(id).value}

    async def evict(self, progress: Progress, *, member: str) -> dict[str, Any]:
        about = self._about(id := self._find(member))
        self._node.evict([id])
        await self._node.roll_call()
        return about

    async def leave(self, progress: Progress) -> dict[str, Any]:
        """Say so to everyone online. The founder takes us off the roster when it hears."""
        self._node.leaving = True
        call = await self._node.roll_call()
        return {"told": len(call.present) + list(call.causes.values()).count(Reason.STRANGER)}

    def _about(self, id: bytes) -> dict[str, Any]:
        return {"id": names.peer_id(id), "name": self._node.name(id)}

    def _find(self, text: str) -> bytes:
        """An id outranks a name, because a member may call itself anything."""
        members = self._node.group.members
        found = [id for id in members if names.peer_id(id) == text]
        found += [id for id, member in members.items() if member.name == text]
        if not found:
            raise Failure(f"No member is called {text}. `peer members` lists names and ids.")
        return found[0]


async def serve(commands: Commands, line: AsyncLine) -> None:
    """Run one command. If its caller goes away, it is cancelled."""
    replies, outbox = trio.open_memory_channel[dict[str, Any]](math.inf)

    async def run(options: dict[str, Any]) -> None:
        with replies:
            try:
                command = getattr(commands, options.pop("command"))
                result = await command(
                    lambda step: replies.send_nowait({"progress": step}), **options
                )
                replies.send_nowait({"result": result})
            except (Failure, OSError) as error:
                replies.send_nowait({"error": str(error)})
            except Exception as error:
                log.exception("a command failed")
                replies.send_nowait(
                    {"error": f"The node hit a fault ({error!r}). See its terminal."}
                )

    async def write() -> None:
        async for reply in outbox:
            await line.send(json.dumps(reply).encode())

    if frame := await line.receive():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(run, json.loads(frame))
            nursery.start_soon(write)
            await line.receive()
            nursery.cancel_scope.cancel()
    if commands.leaving:
        commands.stop.set()
