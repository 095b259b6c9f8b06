"""Everything that a member can do with its own usage. It needs no node, and no network.

Each method loads only what it needs, since `peer profile` should not wait for the readers.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from peer import directory
from peer.recommending import preference
from peer.usage import profile, store
from peer.usage.choices import EVERY_APP
from peer.usage.overview import UNKNOWN, MyApp, Overview, SourceTotals, WhyHidden
from ppmars.errors import Failure

if TYPE_CHECKING:
    from peer.usage.readers.cells import Hints
    from peer.usage.records.source import Source

Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]
"""Given an input's name, lends a function that is told which share of that input is read."""


class ImportedSource(SourceTotals):
    new: bool


class Imported(msgspec.Struct):
    sources: list[ImportedSource]
    apps: int  # in the profile afterwards
    hidden: int  # of those
    remarks: list[str]  # what the user should know of how the inputs were read


class AppStatus(msgspec.Struct):
    """Whether an app takes part."""

    app: str
    label: str
    mine: bool
    why_hidden: WhyHidden | None


class ProfileView(msgspec.Struct):
    apps: list[MyApp]
    hidden: list[AppStatus]
    privacy_preference: dict[str, float]


class Forgotten(msgspec.Struct):
    sources: list[str]
    unfollowed: bool  # a running node no longer reads ActivityWatch


class Usage:
    def __init__(self, home: Path) -> None:
        self.home = home

    def import_(
        self,
        files: Iterable[Path] = (),
        *,
        adb: bool = False,
        activitywatch_port: int | None = None,
        device: str | None = None,
        hints: "Hints | None" = None,
        progress: Progress = lambda name: nullcontext(lambda done: None),
    ) -> Imported:
        """Read files, a connected phone and the local ActivityWatch. All is stored, or nothing."""
        from peer.usage import names, readers
        from peer.usage.readers.cells import Hints

        found: list[Source] = []
        for path in files:
            with progress(path.name) as report:
                found += readers.read(path, hints or Hints(), report)
        if adb:
            from peer.usage.readers.adb import read

            with progress("phone") as report:
                found += read(report)
        if device:
            for source in found:
                source.assign(names.tidy(device))
        if activitywatch_port:
            from peer.usage.readers import aw_server

            with progress("ActivityWatch") as report:
                if not (served := aw_server.read(activitywatch_port, progress=report)):
                    raise Failure("ActivityWatch has recorded no windows yet. Start its watchers.")
            found += served
        return self.keep(found)

    def keep(self, found: Sequence["Source"]) -> Imported:
        """Store sources that were just read, each with the stored one that it continues."""
        from peer.usage import history
        from peer.usage.records import devices
        from peer.usage.records.ledger import Ledger

        remarks = [text for source in found for text in source.remarks()]
        with store.editing(self.home) as stored:
            formats = [source.format for source in (*stored, *found)]
            if any(
                isinstance(s, Ledger) and not s.device and formats.count(s.format) > 1
                for s in found
            ):
                remarks.append(
                    "A table does not name its device. If this was judged wrongly, `peer forget` "
                    "the source and import again with --device NAME."
                )
            added = [history.add(stored, source) for source in found]
        remarks += devices.remarks(stored, {source.name for source, _ in added})
        return self.imported(added, remarks)

    def imported(
        self, added: Sequence[tuple["Source", bool]], remarks: Iterable[str] = ()
    ) -> Imported:
        """What came of storing sources, given as `history.add` returned them."""
        overview = store.overview(self.home)
        touched = {source.name for source, _ in added}
        new = {source.name for source, known in added if not known}
        sources = [
            ImportedSource(**msgspec.structs.asdict(totals), new=totals.name in new)
            for totals in overview.sources
            if totals.name in touched
        ]
        hidden = sum(app.hidden for app in overview.apps)
        return Imported(sources, len(overview.apps), hidden, list(remarks))

    def add(self, typed: Iterable[str], *, unlisted: bool = False) -> list[AppStatus]:
        """Say that I use these apps. `unlisted` takes names that are like a listed app's."""
        from peer.usage import lookup, names
        from peer.usage.records.source import Facts, Installed
        from peer.usage.summarise import SAID

        overview = store.overview(self.home)
        source = Installed(format=SAID, name="added")
        for text in lookup.phrases(list(typed)):
            app = lookup.any_app(overview, text, unlisted=unlisted)
            if names.is_system(app):
                raise Failure(f"{text} is part of a system, and tells nothing of taste. Leave it.")
            if app == names.key(text):
                source.note(text)
            source.facts.setdefault(app, Facts())
        self.keep([source])
        return self._statuses(source.facts)

    def sources(self) -> list[SourceTotals]:
        return store.overview(self.home).sources

    def forget(self, names: Iterable[str] | None) -> Forgotten:
        """Delete the named sources, or with None all. Hidden apps stay hidden."""
        from peer.usage import history

        with store.editing(self.home) as stored:
            gone = history.remove(stored, names)
        return Forgotten([source.name for source in gone], bool(history.followed(gone)))

    def profile(self) -> ProfileView:
        """It does not list as hidden the hundreds of unknown parts that came with a phone."""
        overview = store.overview(self.home)
        rows = {app.app: app for app in overview.apps}
        hidden = [
            AppStatus(app, rows[app].label, True, why) if app in rows else _status(overview, app)
            for app, why in overview.hidden.items()
            if app in rows or why not in UNKNOWN
        ]
        return ProfileView(overview.apps, hidden, dict(preference.describe(profile.of(overview))))

    def hide(self, typed: Iterable[str]) -> list[AppStatus]:
        """Hide apps under all their names, and those of mine that may be the same app."""
        from peer.usage import lookup
        from peer.usage.inventory import Inventory

        overview = store.overview(self.home)
        meant = {app for text in typed for app in lookup.to_hide(overview, text)}
        with store.choosing(self.home) as (sources, choices):
            inventory = Inventory(sources, choices | dict.fromkeys(meant, True))
            apps = inventory.with_namesakes(meant)
            choices |= {name: True for app in apps for name in inventory.names_of(app)}
        return self._statuses(sorted(apps))

    def unhide(
        self, typed: Iterable[str] = (), *, unlisted: bool = False, reviewed: bool = False
    ) -> list[AppStatus]:
        """Let apps take part: those named, those hidden only because the directory lacks them,
        and those held back since my choices were lost. It says nothing of apps that come later.
        """
        from peer.usage import lookup, names
        from peer.usage.inventory import Inventory

        overview = store.overview(self.home)
        named = {lookup.to_unhide(overview, text) for text in typed}
        with store.choosing(self.home) as (sources, choices):
            app = Inventory(sources, choices).app
            for name in list(choices):
                if named & {app(name), app(names.key(name))} or (reviewed and name == EVERY_APP):
                    del choices[name]
            choices |= dict.fromkeys(named, False)
            if unlisted:
                unknown = (row.app for row in overview.apps if row.why_hidden == "unlisted")
                choices |= {app: "unlisted" for app in unknown if app not in named}
        now = store.overview(self.home).hidden
        freed = {row.app for row in overview.apps if row.hidden and row.app not in now}
        return self._statuses(sorted(named | freed))

    def find(self, typed: str) -> str:
        """The key of the one app that a person means. An unknown name is an unlisted app's."""
        from peer.usage import lookup

        return lookup.any_app(store.overview(self.home), typed)

    def keeps_home(self, app: str) -> bool:
        """Whether an app is hidden for a better reason than that nothing is known of it."""
        return store.overview(self.home).hidden.get(app) not in (None, *UNKNOWN)

    def search(self, text: str, limit: int = 20) -> list[directory.Entry]:
        """Look in the directory. The best match is first."""
        return directory.search(text, limit)

    def _statuses(self, apps: Iterable[str]) -> list[AppStatus]:
        overview = store.overview(self.home)
        return [_status(overview, overview.aliases.get(app, app)) for app in apps]


def _status(overview: Overview, app: str) -> AppStatus:
    entry = directory.entry(app)
    label = entry.label if entry else overview.labels.get(app, app)
    return AppStatus(app, label, app in overview.have, overview.hidden.get(app))
