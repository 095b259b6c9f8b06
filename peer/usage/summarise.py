"""From sources to behaviours. This is where hidden apps are removed (promise 5)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from datetime import date, timedelta

from peer.usage import behaviours, names
from peer.usage.behaviours import Use
from peer.usage.records import devices
from peer.usage.records.source import EPOCH, Facts, Index, Source
from peer.usage.records.timeline import Timeline
from peer.usage.summary import App, Listing, Summary


def summarise(sources: Sequence[Source], choices: Mapping[str, bool]) -> Summary:
    indexes = [source for source in sources if isinstance(source, Index)]
    mine = [source for source in sources if not isinstance(source, Index)]
    have, hidden = owned(sources), hidden_apps(sources, choices)
    facts = _facts([*indexes, *mine])
    labels = {app: f.label for app, f in facts.items() if f.label and not names.is_known(app)}
    kinds = {app: names.kinds(app, facts[app].categories) for app in have}

    whole = [source.uses(set()) for source in sources]
    visible = [
        source.uses(hidden) if hidden & uses.keys() else uses
        for source, uses in zip(sources, whole, strict=True)
    ]
    shown = behaviours.assess(map(_without_system, devices.combine(sources, visible)), kinds)
    # Hidden apps get figures for their owner's eyes, from a pass that nothing else reads.
    unshown = (
        behaviours.assess(map(_without_system, devices.combine(sources, whole)), kinds)
        if hidden
        else {}
    )
    apps = [
        App(
            app,
            labels.get(app) or names.label(app),
            None if b.seconds is None else round(b.seconds, 3),
            b.launches,
            round(b.ub, 3),
            round(b.rb, 3),
            round(b.cb, 3),
            0.0 if app in hidden else b.trust,
            app in hidden,
        )
        for app, b in (unshown | shown).items()
    ]
    apps.sort(key=lambda a: (a.hidden, -a.trust, -(a.seconds or 0), -(a.launches or 0), a.app))

    # What an index says of a hidden app stays: I would know that without the app.
    public = _facts(indexes, hidden)
    permissions = defaultdict(list)
    for app in sorted(facts):
        asked = (public.get(app, Facts()) if app in hidden else facts[app]).permissions
        if asked is not None and not names.is_system(app):
            permissions[" ".join(asked)].append(app)
    listings = list(map(_listing, sources, whole))
    return Summary(apps, sorted(have), sorted(hidden), labels, permissions, listings)


def owned(sources: Sequence[Source]) -> set[str]:
    """The apps that I have or use."""
    mine = (source for source in sources if not isinstance(source, Index))
    return {app for source in mine for app in source.facts if not names.is_system(app)}


def hidden_apps(sources: Sequence[Source], choices: Mapping[str, bool]) -> set[str]:
    """Those that I hid, also under an alias added since, and those of mine that start hidden."""
    chosen = {app for app, hide in choices.items() if hide}
    return {*chosen, *map(names.key, chosen)} | {
        app
        for app, facts in _facts(sources, owned(sources) - choices.keys()).items()
        if names.is_sensitive(app, facts.label, facts.categories)
    }


def _without_system(uses: Mapping[str, Use]) -> dict[str, Use]:
    return {app: use for app, use in uses.items() if not names.is_system(app)}


def _listing(source: Source, uses: Mapping[str, Use]) -> Listing:
    times = [use.seconds for use in uses.values() if use.seconds is not None]
    last = max((use.last_day or 0 for use in uses.values()), default=0)
    return Listing(
        source.name,
        source.format,
        apps=len(uses or source.facts),
        seconds=round(sum(times), 3) if times else None,
        last=EPOCH + timedelta(days=min(last, (date.max - EPOCH).days)) if last else None,
        left_out=sorted(filter(names.is_system, uses)),
        preinstalled=sum(facts.preinstalled for facts in source.facts.values()),
        followed=isinstance(source, Timeline) and source.port is not None,
    )


def _facts(sources: Sequence[Source], only: Set[str] | None = None) -> dict[str, Facts]:
    """Later sources win."""
    facts: dict[str, Facts] = defaultdict(Facts)
    for source in sources:
        for app in source.facts if only is None else only & source.facts.keys():
            facts[app].update(source.facts[app])
    return facts
