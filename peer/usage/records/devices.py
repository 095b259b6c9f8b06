"""Which sources come from one device, and their use together.

Different devices add up. The records of one device add up only where they cover different days.
Names alone decide which is which, so that one app's use never moves another app's figures.
"""

import platform
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from peer.usage.behaviours import SECONDS_PER_LAUNCH, Use
from peer.usage.records import parts
from peer.usage.records.source import THIS_COMPUTER, Index, Installed, Source
from peer.usage.records.timeline import Timeline


class _Device(NamedTuple):
    members: frozenset[int]  # positions among the sources
    names: frozenset[str]
    presumed: frozenset[str]
    formats: frozenset[str]

    def join(self, other: "_Device") -> "_Device":
        return _Device(
            self.members | other.members,
            self.names | other.names,
            self.presumed | other.presumed,
            self.formats | other.formats,
        )


def combine(sources: Sequence[Source], uses: Sequence[Mapping[str, Use]]) -> list[dict[str, Use]]:
    """From the uses in each source, those on each device."""
    combined = []
    for device in _presume(_named(sources)):
        records = defaultdict(list)
        for n in sorted(device.members):
            for app, use in uses[n].items():
                records[app].append(use)
        combined.append({app: _together(found) for app, found in records.items()})
    return combined


def remarks(sources: Sequence[Source], imported: Set[str]) -> list[str]:
    """For the user: where an imported source was taken for another's device, with no proof."""
    named = _named(sources)
    found = (
        [sources[n].name for n in sorted(device.members)]
        for device in _presume(named)
        if device not in named
    )
    return [
        f"{' and '.join(names)} are taken for one device, so a day that they share counts once. "
        "If that is wrong, `peer forget` one and import it again with --device NAME."
        for names in found
        if imported & set(names)
    ]


def _named(sources: Sequence[Source]) -> list[_Device]:
    """Sources that share a name are one device."""
    devices: list[_Device] = []
    for n, source in enumerate(sources):
        if isinstance(source, Index | Installed):
            continue
        names = _names(source)
        presumed = {source.presumed} - {""} | names & {THIS_COMPUTER}
        device = _Device(frozenset([n]), names, frozenset(presumed), frozenset([source.format]))
        for other in [other for other in devices if other.names & names]:
            devices.remove(other)
            device = device.join(other)
        devices.append(device)
    return sorted(devices, key=lambda device: min(device.members))


def _presume(named: list[_Device]) -> list[_Device]:
    """Most people have one phone and one computer. Two records in one format show otherwise."""
    devices: list[_Device] = []
    for device in named:
        for n, other in enumerate(devices):
            if device.presumed & other.presumed and not device.formats & other.formats:
                devices[n] = other.join(device)
                break
        else:
            devices.append(device)
    return devices


def _names(source: Source) -> frozenset[str]:
    names = {name.casefold().removesuffix(".local") for name in (source.name, source.device)} - {""}
    host = platform.node().casefold().partition(".")[0]
    is_here = isinstance(source, Timeline) and source.presumed == THIS_COMPUTER
    if is_here or (host and host == source.device.casefold().partition(".")[0]):
        names.add(THIS_COMPUTER)
    return frozenset(names)


def _together(uses: list[Use]) -> Use:
    """One app on one device. A total with no dates may cover any day, so it adds to nothing."""
    if len(uses) == 1:
        return uses[0]
    dated = parts.total(part for use in uses for part in use.parts)
    seconds, launches = parts.most([dated, *((use.seconds, use.launches) for use in uses)])
    days = frozenset(day for use in uses for day in (*use.days, use.last) if day)
    # The days are all the days of use only if the fullest record lists them.
    listed = max(uses, key=lambda use: (_size(use), bool(use.days))).days
    return Use(
        seconds,
        launches,
        days if listed else frozenset(),
        last=max(days, default=None),
        returned=(len(days) > 1 and not listed) or any(use.returned for use in uses),
        until=max((use.until for use in uses if use.until), default=None),
    )


def _size(use: Use) -> float:
    return use.seconds or (use.launches or 0) * SECONDS_PER_LAUNCH
