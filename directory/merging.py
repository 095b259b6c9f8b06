"""Decides which records are one app.

A shared identifier is enough. A shared name is not: `Zen` is a browser and a meditation app, and
dozens of packages are called `Camera`. So a name needs a second sign: the same maker, the same
command, or our own review.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from directory.labelling import CURATED, FOLDER, rows
from directory.record import REVERSE_DOMAIN, Record, squash
from peer.directory.keys import ALIAS, NAME, fold

SHARED = frozenset({"exe", "command", NAME})  # unrelated apps may have the same one


def merge(records: Sequence[Record]) -> list[list[Record]]:
    """The records of each app, in the order given."""
    reviewed = {squash(name) for (name,) in rows(FOLDER / "same.txt", 1)}
    groups = _Groups(records)
    for signs, certain in (
        (map(_identities, records), True),
        ((_likenesses(record, reviewed) for record in records), False),
    ):
        holders: dict[Hashable, list[int]] = defaultdict(list)
        for number, own in enumerate(signs):
            for sign in own:
                for other in holders[sign]:
                    if groups.join(other, number, certain):
                        break
                else:
                    holders[sign].append(number)
    return groups.all()


def _identities(record: Record) -> Iterator[Hashable]:
    for identifier in record.identifiers:
        if identifier.scheme not in SHARED | {ALIAS}:
            yield identifier.folded


def _likenesses(record: Record, reviewed: set[str]) -> Iterator[Hashable]:
    names = record.names()
    for scheme, name in record.identifiers:
        if scheme in REVERSE_DOMAIN | {"desktop", ALIAS} and name.count(".") > 1:
            yield name.casefold().removesuffix(".desktop"), "domain"
        elif scheme == ALIAS:
            names.add(squash(name))
    if record.source == CURATED:
        names.add(squash(record.label))
    for name in sorted(names):
        for maker in sorted(record.makers()):
            yield name, "maker", maker
        for scheme, program in record.identifiers:
            if scheme in ("command", "exe"):
                yield name, "program", fold(program)
        if name in reviewed and (record.key.scheme != "android" or record.source == CURATED):
            yield name, "reviewed"


class _Groups:
    def __init__(self, records: Sequence[Record]) -> None:
        self._records = records
        self._of = [[number] for number in range(len(records))]

    def join(self, one: int, other: int, certain: bool) -> bool:
        """Put two records' groups together, unless each has what an app has only one of."""
        ours, theirs = self._of[one], self._of[other]
        if ours is not theirs:
            if self._marks(ours, certain) & self._marks(theirs, certain):
                return False
            ours += theirs
            for number in theirs:
                self._of[number] = ours
        return True

    def all(self) -> list[list[Record]]:
        distinct = {id(group): group for group in self._of}.values()
        return [[self._records[number] for number in sorted(group)] for group in distinct]

    def _marks(self, group: list[int], certain: bool) -> set[str]:
        """Regional editions, forks and sequels share a name and a maker, but are other apps."""
        records = [self._records[number] for number in group]
        marks = {record.source for record in records} & {CURATED}
        if not certain:
            marks |= {r.key.scheme for r in records} & {"android", "steam"}
        return marks
