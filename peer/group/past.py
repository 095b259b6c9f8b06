"""What a device remembers of a group that it has left: what it voted and answered there.

Its ballots stay in the counts. If it came back and cast them again, each vote would count twice
and be shown, and a fresh answer could be compared with the old.
"""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from peer.group.state import State
from peer.group.stored import Cast, Notes
from ppmars import storage
from protocol.poll.votes import Votes
from protocol.wire import Hash

FOLDER = "past"

_ADVICE = "Restore it from a backup. Without it, joining again can show the group your votes."


class _Past(Struct, frozen=True):
    votes: Votes
    voted_for: dict[int, str]
    ballots: dict[Hash, Cast]


def keep(state: State) -> None:
    """Before the group's state is deleted."""
    if (notes := state.notes).votes:
        now = _Past(notes.votes, notes.voted_for, notes.ballots)
        with suppress(storage.Damaged):  # a restored state may know less than we do
            if old := storage.load(_path(state.group.id), _Past):
                votes = max(now.votes, old.votes, key=lambda v: (v.draw, v.year, len(v.answers)))
                now = _Past(votes, old.voted_for | now.voted_for, now.ballots | old.ballots)
        storage.save(_path(state.group.id), now)


def resumed(group: bytes, notes: Notes) -> Notes:
    past = storage.load(_path(group), _Past, advice=_ADVICE)
    return structs.replace(notes, **structs.asdict(past)) if past else notes


def _path(group: bytes) -> Path:
    return storage.home() / FOLDER / f"{group.hex()}.json"
