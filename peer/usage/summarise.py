"""From sources and choices to the overview. This is where hidden apps are removed."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta

import msgspec

from peer.usage import behaviours, names, screening
from peer.usage.behaviours import Use
from peer.usage.choices import Choice
from peer.usage.inventory import Inventory
from peer.usage.overview import MyApp, Overview, SourceTotals, WhyHidden
from peer.usage.records import devices
from peer.usage.records.source import EPOCH, Facts, Index, Installed, Source
from peer.usage.records.timeline import Timeline

SAID = "your own list"
"""The format of an `Installed` source whose owner says that they use these apps."""


def summarise(sources: Sequence[Source], choices: Mapping[str, Choice]) -> Overview:
    inventory = Inventory(sources, choices)
    hidden = inventory.hidden()
    sources = [_joined(source, inventory) for source in sources]
    whole = [source.uses(set()) for source in sources]
    shown = _by_app(sources, whole)
    # The figures that are shown keep no trace of an app that I hid, even in its neighbours'.
    if struck := {app for app in shown if hidden.get(app) == "chosen"}:
        rest = [
            source.uses(struck) if struck & uses.keys() else uses
            for source, uses in zip(sources, whole, strict=True)
        ]
        shown |= _by_app(sources, rest)
    own = _by_app(sources, [source.own_uses() for source in sources])
    least = _least_trust(sources)

    kinds = {app: screening.kinds(app, inventory.facts[app].categories) for app in shown}
    times = {app: behaviours.time(uses) for app, uses in shown.items()}
    rivalry = behaviours.correlation(times, kinds) | behaviours.correlation(
        {app: time for app, time in times.items() if app not in hidden}, kinds
    )
    apps = []
    for app in shown.keys() | least.keys():
        uses = own.get(app, [])
        seconds = [use.seconds for use in shown.get(app, []) if use.seconds is not None]
        launches = [use.launches for use in shown.get(app, []) if use.launches is not None]
        apps.append(
            MyApp(
                app,
                inventory.label(app),
                round(sum(seconds), 3) if seconds else None,
                sum(launches) if launches else None,
                ub=round(behaviours.using(uses), 3) if uses else behaviours.NEUTRAL,
                rb=round(behaviours.reflection(uses), 3),
                cb=round(rivalry.get(app, behaviours.NEUTRAL), 3),
                trust=0.0 if app in hidden else max(behaviours.trust(uses), least.get(app, 0)),
                hidden=app in hidden,
                listed=names.is_listed(app),
                why_hidden=hidden.get(app),
            )
        )
    apps.sort(key=lambda a: (a.hidden, -a.trust, -(a.seconds or 0), -(a.launches or 0), a.app))
    labels = {app: inventory.label(app) for app in inventory.facts if not names.is_listed(app)}
    return Overview(
        apps,
        have=sorted(inventory.have),
        hidden=dict(sorted(hidden.items())),
        labels={app: label for app, label in labels.items() if label != app},
        aliases={name: app for name, app in inventory.apps.items() if name != app},
        permissions=_permissions(inventory, sources, hidden),
        sources=list(map(_totals, sources, whole)),
    )


def _joined(source: Source, inventory: Inventory) -> Source:
    """With each app under one name. What is stored keeps the names, since a join may be undone."""
    keys = {name: app for name in source.facts if (app := inventory.apps.get(name, name)) != name}
    if keys:
        source = msgspec.json.decode(msgspec.json.encode(source), type=type(source))
        source.rekey(keys)
    return source


def _by_app(sources: Sequence[Source], uses: Sequence[Mapping[str, Use]]) -> dict[str, list[Use]]:
    """From the uses in each source, each app's use on each device."""
    found = defaultdict(list)
    for device in devices.combine(sources, uses):
        for app, use in device.items():
            if not names.is_system(app):
                found[app].append(use)
    return found


def _least_trust(sources: Sequence[Source]) -> dict[str, float]:
    """For the apps that I say that I use, and those that someone chose to install."""
    least: dict[str, float] = {}
    for source in sources:
        # A phone's list that holds Android itself, unmarked, cannot tell what came with the phone.
        platform = source.facts.get("android")
        if isinstance(source, Installed) and (platform is None or platform.preinstalled):
            trust = 1.0 if source.format == SAID else behaviours.INSTALLED
            for app, facts in source.facts.items():
                if not (facts.preinstalled or names.is_system(app)):
                    least[app] = max(trust, least.get(app, 0))
    return least


def _permissions(
    inventory: Inventory, sources: Sequence[Source], hidden: Mapping[str, WhyHidden]
) -> dict[str, list[str]]:
    """What an index says of a hidden app stays: I would know that without the app."""
    public: dict[str, Facts] = defaultdict(Facts)
    for index in (source for source in sources if isinstance(source, Index)):
        for app in hidden.keys() & index.facts.keys():
            public[app].update(index.facts[app])
    permissions = defaultdict(list)
    for app, facts in sorted(inventory.facts.items()):
        asked = (public[app] if app in hidden else facts).permissions
        if asked is not None and not names.is_system(app):
            permissions[" ".join(asked)].append(app)
    return permissions


def _totals(source: Source, uses: Mapping[str, Use]) -> SourceTotals:
    times = [use.seconds for use in uses.values() if use.seconds is not None]
    last = max((use.last_day or 0 for use in uses.values()), default=0)
    return SourceTotals(
        source.name,
        source.format,
        apps=len(uses or source.facts),
        seconds=round(sum(times), 3) if times else None,
        last=EPOCH + timedelta(days=min(last, (date.max - EPOCH).days)) if last else None,
        left_out=sorted(filter(names.is_system, uses)),
        preinstalled=sum(facts.preinstalled for facts in source.facts.values()),
        followed=bool(source.scanned or (isinstance(source, Timeline) and source.port)),
    )
