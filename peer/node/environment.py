"""What a node is told from outside, and how it words what other parties did."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from protocol.inquiry import Cause, Fault
from protocol.limits import Pace
from protocol.messages import Reason

CAUSES: Mapping[Cause, str] = {
    Reason.STRANGER: "does not have us in its log",
    Reason.STALE: "has another log or count",
    Reason.BAD_PLAN: "refused the plan",
    Reason.BAD_REQUEST: "refused the request",
    Reason.BUSY: "is past its limit of requests",
    Reason.NO_EDGE: "cannot reach the edge",
    Reason.BROKEN: "cannot read or write its own state; its disk may be full",
    Reason.NOT_SERVED: "does not serve this group",
    Reason.BAD_INVITE: "does not know this invite",
    Reason.REMOVED: "says that we are no longer a member",
    Reason.FULL: "has no room for more mail",
    Fault.SILENT: "did not answer",
    Fault.CHEATED: "sent a bad share",
    Fault.DISPUTED: "is in dispute with another member",
    Fault.NO_UPLOAD: "sent the edge nothing",
    Fault.OUTDATED: "runs ppmars 0.1, and must upgrade",
}
"""Each completes the sentence "NAME ..."."""


@dataclass
class Environment:
    edges: Mapping[bytes, Sequence[str]] = field(default_factory=dict)
    """Those that the user gave. They come before the log's."""
    sighted: Callable[[bytes], Sequence[str]] = lambda _: ()
    """Where discovery last saw a peer."""
    notify: Callable[[str], None] = lambda _: None
    clock: Callable[[], float] = time.time
    pace: Pace = field(default_factory=Pace)
