"""The edge's part in circuits: it passes on what two members of one group lock for each other.

It keeps nothing of what it passes, and only remembers whom to tell when a member's link ends.
"""

from collections.abc import Callable, Collection

from msgspec import structs

from protocol.messages import Forward, Send


class Switchboard:
    def __init__(
        self,
        serves: Callable[[bytes, Collection[bytes]], bool],
        is_crowded: Callable[[bytes], bool],
    ) -> None:
        """A member who `is_crowded` has too much waiting for it, and is passed no more."""
        self._serves, self._is_crowded = serves, is_crowded
        self._ends: dict[bytes, dict[bytes, Forward]] = {}
        """For each member, what to tell each of the others once it has gone."""

    def forward(self, sender: bytes, message: Forward) -> list[Send]:
        """A refusal looks the same as a member who is away, so a stranger learns nothing by it."""
        peer, end = message.peer, structs.replace(message, content=None)
        if peer == sender or not self._serves(message.group, (sender, peer)):
            return [(sender, end)]
        if self._is_crowded(peer):
            return [(sender, end)]
        if message.content is not None:
            self._ends.setdefault(peer, {})[sender] = end
            self._ends.setdefault(sender, {})[peer] = structs.replace(end, peer=sender)
        return [(peer, structs.replace(message, peer=sender))]

    def lost(self, member: bytes) -> list[Send]:
        ends = self._ends.pop(member, {})
        for other in ends:
            del self._ends[other][member]
        return list(ends.items())
