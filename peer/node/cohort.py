"""Who takes part in one request, as its plans meet setbacks: the members, and the edge."""

from collections.abc import Sequence

from peer.group.standing import Standing
from peer.node.environment import CAUSES
from peer.node.syncing import Syncer
from protocol.inquiry import Fault, Setback
from protocol.messages import Reason


class Cohort:
    def __init__(self, syncer: Syncer, local: bool) -> None:
        self._syncer, self._node = syncer, syncer.node
        self._shunned = set(self._node.edges) if local else set[bytes]()
        """Members and edges that the next plan leaves out."""
        self._silent: set[bytes] = set()
        """Each further call to one of them would cost the same wait."""
        self._stale: set[bytes] = set()
        self.online: set[bytes] = set()

    async def call(self) -> None:
        """Call everyone, also those whom we would not score with: the poll needs them."""
        node = self._node
        unheard = (self._shunned - node.edges.keys()) | self._silent
        call = await self._syncer.visit({*node.group.members, *self._syncer.hubs()} - unheard)
        self.online = {node.id, *call.present}
        self._shunned |= call.causes.keys()
        self._silent |= {party for party, cause in call.causes.items() if cause is Fault.SILENT}

    @property
    def holders(self) -> list[bytes]:
        node = self._node
        able = (m for m in node.group.members if m in self.online and m not in self._shunned)
        return [m for m in able if m == node.id or node.state.standing(m).value > 0]

    @property
    def edge(self) -> tuple[bytes, Sequence[str]]:
        """The first edge that answered, or else our own node."""
        node = self._node
        able = (edge for edge in node.edges if edge in self.online and edge not in self._shunned)
        return next(((edge, node.addresses(edge)) for edge in able), (node.id, ()))

    def absorb(self, setback: Setback) -> None:
        node, had_edge = self._node, self.edge[0] != self._node.id
        for party, cause in setback.causes.items():
            node.outside.notify(f"{node.name(party)} {CAUSES[cause]}; planning again.")
            if cause is Reason.NO_EDGE and had_edge:
                self._shunned.update(node.edges)
            elif cause is Reason.STALE and party not in self._stale:
                self._stale.add(party)  # an entry overtook our plan: one roll call mends that
            elif party != node.id:
                self._shunned.add(party)
            if cause is Fault.CHEATED:
                node.state.judge([party], Standing.cheated)
            elif cause is Fault.SILENT:
                node.state.judge([party], Standing.dropped_out)
