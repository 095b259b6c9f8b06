"""All that a member keeps about one group. Nothing of a round's secrets is in it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from msgspec import Struct

from peer import folders
from peer.standing import Standing
from ppmars import storage
from ppmars.errors import Failure
from protocol import limits
from protocol.group import Group
from protocol.messages import News
from protocol.wire import BadMessage, Hash, Id, Signed
from sharing.keys import Identity


class TrainedModel(Struct):
    catalogue: Hash
    model: bytes
    cohort: int
    edge: Id


class Notes(Struct):
    """What is this member's alone, beside the group's signed documents."""

    membership: Signed
    port: int = 0
    invites: dict[Hash, float] = {}
    """Founder: the hash of each unused token, and when it expires."""
    reported: list[float] = []
    seen: dict[str, float] = {}
    """The apps of recent catalogues, and when each was last on one."""
    standings: dict[Id, Standing] = {}
    trained: TrainedModel | None = None


class _Stored(Struct):
    seed: Id
    charter: Signed
    news: News
    notes: Notes


class State:
    def __init__(self, identity: Identity, group: Group, notes: Notes, folder: Path | None) -> None:
        """With no folder, nothing is stored: that is for simulations."""
        self.identity, self.group, self.notes, self._folder = identity, group, notes, folder

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        path = folder / folders.STATE
        stored = storage.load(path, _Stored)
        if stored is None:
            return None
        try:
            group = Group.restored(stored.charter.signer, stored.charter, stored.news)
        except BadMessage as error:
            raise Failure(f"{path} is damaged ({error}). Restore it, or move it away.") from None
        return cls(Identity(stored.seed), group, stored.notes, folder)

    def save(self) -> None:
        if self._folder:
            group = self.group
            stored = _Stored(
                self.identity.seed, group.signed_charter, group.news_for(None), self.notes
            )
            storage.save(self._folder / folders.STATE, stored)

    def adopt(self, group: Group, now: float) -> None:
        if group is self.group:
            return
        if group.catalogue_hash != self.group.catalogue_hash:
            self._note_catalogue(now)
        if group.signed_roster is not self.group.signed_roster:
            standings = self.notes.standings
            self.notes.standings = {id: s for id, s in standings.items() if id in group.members}
        self.group = group
        self.save()

    def _note_catalogue(self, now: float) -> None:
        """A full list takes no new apps, so that a flood of catalogues cannot strip old decoys."""
        seen = {app: at for app, at in self.notes.seen.items() if now - at < limits.DECOY_LIFE}
        for app in self.group.catalogue.apps if self.group.catalogue else ():
            if app in seen or len(seen) < limits.DECOYS:
                seen[app] = now
        self.notes.seen = seen

    def decoys(self, now: float) -> set[str]:
        """The apps of the catalogue, and of those that it replaced in the last 30 days."""
        recent = {app for app, at in self.notes.seen.items() if now - at < limits.DECOY_LIFE}
        return recent.union(self.group.catalogue.apps if self.group.catalogue else ())

    def may_report(self, now: float) -> bool:
        return len(self._reported_today(now)) < limits.CENSUSES_A_DAY

    def count_report(self, now: float) -> None:
        self.notes.reported = [*self._reported_today(now), now]
        self.save()

    def _reported_today(self, now: float) -> list[float]:
        return [at for at in self.notes.reported if abs(now - at) < limits.DAY]

    def standing(self, member: bytes) -> Standing:
        return self.notes.standings.get(member) or Standing()

    def judge(self, members: Iterable[bytes], change: Callable[[Standing], Standing]) -> None:
        others = (m for m in members if m in self.group.members and m != self.identity.id)
        judged = self.notes.standings | {m: change(self.standing(m)) for m in others}
        if judged != self.notes.standings:
            self.notes.standings = judged
            self.save()
