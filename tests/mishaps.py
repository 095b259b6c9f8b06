"""Ways for a party of a cluster to fail at a chosen moment."""

import trio

from peer.group import seat
from protocol.messages import Post
from protocol.parcels import Kind, Parcel

FAULTS = ["killed", "frozen", "restarted"]


def strike(group, nursery, name, kind, fault):
    """The party fails as it is about to send its first message, or parcel, of that kind."""
    tap, struck = group.tap(name), trio.Event()

    def is_due(message):
        if isinstance(kind, Kind):
            return isinstance(message, Post) and message.parcel.peek(Parcel).kind is kind
        return isinstance(message, kind)

    def meddle(recipient, message):
        if not is_due(message):
            return message
        tap.frozen = True
        struck.set()
        if fault != "frozen":
            nursery.start_soon(group.drop if fault == "killed" else group.restart, name)
        return None

    tap.meddle = meddle
    return struck


def withhold(monkeypatch, chosen):
    """A seat does not release for as long as its id is `chosen`."""
    release = seat.release
    monkeypatch.setattr(seat, "release", lambda state, now: chosen(state.id) or release(state, now))
