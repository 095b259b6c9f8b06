"""Who takes part in one request, as its plans meet setbacks: members, dealer and edge."""

from collections.abc import Sequence

from peer.group.standing import Standing
from peer.node.presence import Node
from ppmars.errors import Failure
from protocol.messages import Reason
from protocol.scoring.rounds import Cause, Fault, Setback

_EDGES_TRIED = 3
_NAMES_SHOWN = 5


class Attendance:
    def __init__(self, node: Node, local: bool) -> None:
        self._node = node
        self._edges = {} if local else dict(list(node.around.edges().items())[:_EDGES_TRIED])
        self._left_out: dict[bytes, Cause] = {}
        self._not_reporting: dict[bytes, Cause] = {}
        """Left out of the census alone."""
        self._stale: set[bytes] = set()
        self.passed_over: set[bytes] = set()
        """Dealers whose pile did not add up. Any holder can cause that, so it costs no trust."""

    async def take(self) -> tuple[list[bytes], list[bytes]]:
        """Who is online, ourselves included, and which of the others can report in a census."""
        node = self._node
        asked = node.group.members.keys() - self._left_out.keys() - {node.id}
        call = await node.roll_call([id for id in asked if node.state.standing(id).value > 0])
        self._left_out |= dict.fromkeys(call.silent, Fault.SILENT) | call.causes
        present = [id for id in call.present if id in node.group.members]
        spent = [id for id in present if not call.present[id].may_report]
        self._not_reporting |= dict.fromkeys(spent, Reason.REPORTED)
        return [node.id, *present], [id for id in present if id not in self._not_reporting]

    async def edge(self) -> tuple[bytes, Sequence[str]]:
        """The first edge that answers, or else our own node."""
        for edge, addresses in list(self._edges.items()):
            if await self._node.reaches(edge):
                return edge, addresses
            del self._edges[edge]
        return self._node.id, ()

    def absorb(self, setback: Setback, census: bool) -> None:
        node, had_edge = self._node, bool(self._edges)
        for party, cause in setback.causes.items():
            node.around.notify(f"{node.name(party)} {cause}; planning again.")
            if party in self._edges:
                del self._edges[party]
            elif cause is Reason.NO_EDGE and had_edge:
                self._edges.clear()
            elif cause is Reason.STALE and party not in self._stale:
                self._stale.add(party)  # another census overtook ours: one roll call mends that
            elif cause is Fault.SPOILED:
                self.passed_over.add(party)
            elif census and cause in (Reason.REPORTED, Fault.DISPUTED):
                self._not_reporting[party] = cause
            elif party != node.id:
                self._left_out[party] = cause
            if cause is Fault.CHEATED:
                node.state.judge([party], Standing.cheated)
            elif cause is Fault.SILENT:
                node.state.judge([party], Standing.dropped_out)

    def require(self, needed: int, online: Sequence[bytes]) -> None:
        if len(online) < needed:
            raise Failure(
                f"{len(online)} of the {needed} needed are online.{self._named(self._left_out)} "
                "Ask more members to run `peer join`, or run `peer doctor`."
            )

    def causes(self) -> str:
        spoiled = dict.fromkeys(self.passed_over, Fault.SPOILED)
        return self._named({**self._not_reporting, **self._left_out, **spoiled})

    def _named(self, causes: dict[bytes, Cause]) -> str:
        sentences = [f" {self._node.name(id)} {cause}." for id, cause in causes.items()]
        return "".join(sentences[-_NAMES_SHOWN:])
