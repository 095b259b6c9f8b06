"""Terms and their counts as the log records them, and the rule of batches (promise 4).

Anyone who can open two counts can subtract them. So each count of a term keeps everyone whom the
last one listed, and what is new in it comes from a batch. Renewed ballots differ little from the
old and would be no cover for a first one, so newcomers need a batch of their own.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property

from protocol.group.entries import Carry, Listed


def degree(threshold: int) -> int:
    """t: so many seats together learn nothing of a ballot."""
    return min(max((threshold - 2) // 2, 1), 3)


def quorum(threshold: int) -> int:
    """Q: the seats that a count takes."""
    return 2 * degree(threshold) + 2


def most_seats(threshold: int) -> int:
    return quorum(threshold) + 3


def batch(threshold: int) -> int:
    return max(3, degree(threshold) + 2)


@dataclass(frozen=True, eq=False)
class Term:
    hash: bytes
    at: int
    key: bytes
    """The hash of the group key that its ballots travel under."""
    seats: tuple[bytes, ...]
    length: int
    carry: Carry | None
    carried: "Call | None"

    @property
    def veterans(self) -> Set[bytes]:
        """Those who were listed in a carried count."""
        return self.carried.voters if self.carried else frozenset()


@dataclass(frozen=True, eq=False)
class Call:
    hash: bytes
    number: int
    at: int
    term: Term
    listing: Mapping[bytes, Listed]
    key: bytes = b""
    """The hash of the group key that its releases travel under. A later one may become void."""

    @cached_property
    def voters(self) -> Set[bytes]:
        """Those whose votes it holds."""
        return self.listing.keys() | self.term.veterans

    @property
    def order(self) -> tuple[int, bytes]:
        return self.number, self.hash

    @property
    def lineage(self) -> list["Call"]:
        """This count, and those that it carries, newest first."""
        calls = [self]
        while carried := calls[-1].term.carried:
            calls.append(carried)
        return calls


def admissible(
    fresh: Set[bytes], newcomers: Set[bytes], waived: Set[bytes], batch: int
) -> Set[bytes]:
    """Of the members with a `fresh` ballot, the most that one count may take."""
    newcomers = newcomers & fresh
    hurried = newcomers & waived
    if len(newcomers) < batch:
        fresh = (fresh - newcomers) | hurried
    return fresh if len(fresh) >= batch else hurried


def apart(voters: Set[bytes], rivals: Iterable[Set[bytes]], waived: Set[bytes], batch: int) -> bool:
    """Whether a count of `voters` differs from each rival count by nobody, or by a batch."""
    return all(not (who := voters ^ rival) - waived or len(who) >= batch for rival in rivals)
