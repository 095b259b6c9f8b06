"""What a count shows, and the catalogue that every member derives from it alike."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec import Struct

from protocol.limits import CATALOGUE, HASHED
from sharing.derive import Label, digest


class Count(Struct, frozen=True, dict=True):
    call: bytes
    """The hash of the entry that called it."""
    members: int
    """How many members' votes it holds, carried ones included."""
    length: int
    at: int
    began: int
    """When the group's first count was called. Decoys have built up since."""
    votes: dict[int, int]
    """By position. Each is two or more."""

    @cached_property
    def catalogue(self) -> list[int]:
        """The positions that scoring covers: those with the most votes, in rising order.

        In a tie, a position with a name goes before a hashed one, which few lists can show.
        """
        ranked = sorted(self.votes, key=lambda at: (-self.votes[at], at < HASHED, at))
        return sorted(ranked[:CATALOGUE])

    @cached_property
    def result(self) -> bytes:
        """The hash by which a term carries it."""
        pairs = sorted(self.votes.items())
        return digest(Label.RESULT, b"".join(a.to_bytes(4) + b.to_bytes(4) for a, b in pairs))


def in_the_clear(rows: Iterable[Iterable[int]], carried: Mapping[int, int]) -> dict[int, int]:
    """The votes that a count of ballots with these yeses shows. Sharing changes none of it."""
    votes = Counter(carried)
    for row in rows:
        votes.update(row)
    return {position: n for position, n in sorted(votes.items()) if n > 1}
