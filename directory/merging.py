"""Decides which records are one app.

A shared identifier is enough. A shared name is not: `Zen` is a browser and a meditation app, and
dozens of packages are called `Camera`. So a name needs a second sign: the same maker, the same
command, or our own review.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence, Set

from directory.labelling import CURATED
from directory.record import REVERSE_DOMAIN, Record, squash
from peer.directory.keys import ALIAS, NAME, fold

SHARED = frozenset({"exe", "command", NAME})  # unrelated apps may have the same one


def merge(records: Sequence[Record], same: Set[str], apart: Set[str]) -> list[list[Record]]:
    """The records of each app, in the order given.

    Records for computers with a name in `same` are one app. A name in `apart` is never a sign.
    """
    groups = _Groups(records)
    groups.join_on(_identities, certain=True)
    groups.join_on(lambda record: _likenesses(record, same, apart), certain=False)
    return groups.all()


def _identities(record: Record) -> Iterator[Hashable]:
    for identifier in record.identifiers:
        if identifier.scheme not in SHARED | {ALIAS}:
            yield identifier.folded


def _likenesses(record: Record, same: Set[str], apart: Set[str]) -> Iterator[Hashable]:
    names = record.names()
    for scheme, name in record.identifiers:
        if scheme in REVERSE_DOMAIN | {"desktop", ALIAS} and name.count(".") > 1:
            yield name.casefold().removesuffix(".desktop"), "domain"
        elif scheme == ALIAS:
            names.add(squash(name))
    for name in sorted(names - apart):
        for maker in sorted(record.makers()):
            yield name, "maker", maker
        for scheme, program in record.identifiers:
            if scheme in ("command", "exe"):
                yield name, "program", fold(program)
        if name in same and (record.key.scheme != "android" or record.source == CURATED):
            yield name, "reviewed"


class _Groups:
    def __init__(self, records: Sequence[Record]) -> None:
        self._records = records
        self._of = [[number] for number in range(len(records))]

    def all(self) -> list[list[Record]]:
        distinct = {id(group): group for group in self._of}.values()
        return [[self._records[number] for number in sorted(group)] for group in distinct]

    def join_on(self, signs: Callable[[Record], Iterator[Hashable]], certain: bool) -> None:
        """Join records that share a sign. The best known choose first, ahead of their forks."""
        fames = [max(self._records[number].fame for number in group) for group in self._of]
        order = sorted(
            range(len(self._records)),
            key=lambda number: (self._records[number].source != CURATED, -fames[number]),
        )
        holders: dict[Hashable, list[int]] = defaultdict(list)
        for number in order:
            for sign in signs(self._records[number]):
                if not any(self._join(other, number, certain) for other in holders[sign]):
                    holders[sign].append(number)

    def _join(self, one: int, other: int, certain: bool) -> bool:
        """Put two records' groups together, unless each has what an app has only one of."""
        ours, theirs = self._of[one], self._of[other]
        if ours is not theirs:
            if self._marks(ours, certain) & self._marks(theirs, certain):
                return False
            ours += theirs
            for number in theirs:
                self._of[number] = ours
        return True

    def _marks(self, group: list[int], certain: bool) -> set[str]:
        """Regional editions, forks and sequels share a name and a maker, but are other apps."""
        records = [self._records[number] for number in group]
        marks = {record.source for record in records} & {CURATED}
        if not certain:
            marks |= {r.key.scheme for r in records} & {"android", "steam"}
        return marks
