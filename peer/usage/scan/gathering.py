"""Reading many places at once, so that one which is slow or broken holds up no other."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, NoReturn

from peer.usage.records.source import THIS_COMPUTER, Source
from peer.usage.scan.computer import Computer
from peer.usage.scan.places import PLACES, Reading
from ppmars.errors import Failure


class Gathered(NamedTuple):
    name: str
    sources: list[Source]
    faults: list[str]


def look(names: Collection[str], computer: Computer | None) -> dict[str, list[Reading]]:
    """The readings that each of the named places has, if it has any."""
    computer, found = computer or Computer.this(), {}
    for place in PLACES:
        try:
            readings = list(place.find(computer)) if place.name in names else []
        except OSError as error:
            readings = [partial(_fail, error)]
        if readings:
            found[place.name] = readings
    return found


def gather(readings: Mapping[str, Sequence[Reading]]) -> list[Gathered]:
    with ThreadPoolExecutor(len(PLACES)) as pool:
        return list(pool.map(_gather, readings, readings.values()))


def _gather(place: str, readings: Sequence[Reading]) -> Gathered:
    sources: dict[tuple[str, str], Source] = {}
    faults = []
    for reading in readings:
        try:
            read = reading()
        except Exception as error:  # other programs' files can break a parser in any way
            faults.append(str(error) if isinstance(error, Failure | OSError) else repr(error))
            continue
        for source in (source for source in read if source.facts):
            source.device, source.scanned = source.device or THIS_COMPUTER, place
            if (first := sources.setdefault((source.format, source.device), source)) is not source:
                first.absorb(source)
    return Gathered(place, list(sources.values()), faults)


def _fail(error: OSError) -> NoReturn:
    raise error
