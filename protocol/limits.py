"""Every limit of the live protocol. Each is set above real use; past it comes a quick refusal."""

from collections import OrderedDict, deque
from dataclasses import dataclass

# Part of the format: all parties must agree on these, so a change is a new version.

MEMBERS = 1000
LEAST_MEMBERS = 4
LEAST_THRESHOLD = 3
NAME_LENGTH = 64
APP_BYTES = 120
ADDRESSES = 8
ADDRESS_LENGTH = 128
EDGES = 3

HASHED = 8192
"""The first so many positions are for names that the directory lacks."""
POSITIONS = 60_000
YESES = 1023
CATALOGUE = 128
PERMISSION_BYTES = 16
TIPS = 64
NOTE_LENGTH = 280

FRAME_BYTES = 2 << 20
BACKLOG_BYTES = 64 << 20
"""Room for several bursts of parcels. A peer that lets more build up is dropped."""
ARRAY_ITEMS = 32_768
QUESTION_BYTES = 96 << 10
UPLOAD_CIPHERTEXTS = 512
TRAINING_STEPS = 64

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
MONTH = 30 * DAY
YEAR = 365 * DAY

# Tuning: each party may have its own, and none decides how anything is written or read.

DEFAULT_THRESHOLD = 4
APPLICATIONS = 64
CONNECTIONS = 4096
CONNECTIONS_FROM_ONE_HOST = 256
INVITE_LIFE = WEEK


@dataclass(frozen=True)
class Pace:
    """The limits that depend on having a machine to oneself. Only simulations change them."""

    patience: float = 2.0
    """Seconds without progress after which a member counts as gone."""
    plans_a_minute: int = 120
    """From one requester."""
    rounds: int = 64
    """At once, on one node."""

    def wait(self, cohort: int) -> float:
        """How long one member may take over a step that involves the whole cohort."""
        return self.patience * (1 + cohort / 50)


class RateLimit:
    """Allows each peer so many events in any minute, and forgets those that have gone quiet."""

    def __init__(self, a_minute: int) -> None:
        self._most = a_minute
        self._events: OrderedDict[bytes, deque[float]] = OrderedDict()

    def allows(self, peer: bytes, now: float) -> bool:
        while self._events and next(iter(self._events.values()))[-1] <= now - 60:
            self._events.popitem(last=False)
        events = self._events.setdefault(peer, deque(maxlen=self._most))
        if len(events) == self._most and events[0] > now - 60:
            return False
        events.append(now)
        self._events.move_to_end(peer)
        return True
