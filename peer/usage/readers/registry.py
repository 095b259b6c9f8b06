"""The known formats. A module in this folder adds one by putting `@reader` on a function."""

import pkgutil
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, TypeVar

from peer.usage.readers.inputs import Input
from peer.usage.records.source import Source

Read = Callable[[Input], Sequence[Source]]
R = TypeVar("R", bound=Read)


class Rank(IntEnum):
    """How much a test proves. The first reader whose test passes gets the file."""

    SURE = 0  # a signature, a key, a table, or a line that no other format has
    LIKELY = 1  # a header, or the look of most lines
    WEAK = 2  # the file's name, or lines that other formats could have too
    LAST = 3  # nearly any text passes, as for a list of names


class Reader(NamedTuple):
    format: str
    test: Callable[[Input], object]
    rank: Rank
    read: Read


_READERS: list[Reader] = []


def reader(
    format: str, test: Callable[[Input], object], rank: Rank = Rank.SURE
) -> Callable[[R], R]:
    def register(read: R) -> R:
        _READERS.append(Reader(format, test, rank, read))
        return read

    return register


@cache
def readers() -> list[Reader]:
    """In the order of asking, which does not depend on the order of imports."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)], f"{__package__}."):
        import_module(module.name)
    return sorted(_READERS, key=lambda one: (one.rank, one.format))
