"""All that a member keeps about one group. Nothing of a round's secrets is in it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from msgspec import Struct

from peer.group import folders
from peer.group.standing import Standing
from ppmars import storage
from ppmars.errors import Failure
from protocol import limits
from protocol.documents import Permissions
from protocol.group.group import Group
from protocol.messages import News
from protocol.wire import BadMessage, Hash, Id, Signed
from sharing.keys import Identity


class TrainedModel(Struct):
    catalogue: Hash
    model: bytes
    cohort: int
    edge: Id


class Seen(Struct):
    until: float
    permissions: Permissions | None


class Notes(Struct):
    """What is this member's alone, beside the group's signed documents."""

    membership: Signed
    port: int = 0
    invites: dict[Hash, float] = {}
    """Founder: the hash of each unused token, and when it expires."""
    reported: list[float] = []
    seen: dict[str, Seen] = {}
    """The apps of the catalogues that this member had before the present one."""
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
            self.notes.seen = self._remembered(now)
        if group.signed_roster is not self.group.signed_roster:
            standings = self.notes.standings
            self.notes.standings = {id: s for id, s in standings.items() if id in group.members}
        self.group = group
        self.save()

    def _remembered(self, now: float) -> dict[str, Seen]:
        """A full list takes no new apps, so that a flood of catalogues cannot strip old decoys."""
        seen = {app: old for app, old in self.notes.seen.items() if old.until > now}
        for app, permissions in self._catalogued().items():
            if app in seen or len(seen) < limits.DECOYS:
                known = permissions or (seen[app].permissions if app in seen else None)
                seen[app] = Seen(now + limits.DECOY_LIFE, known)
        return seen

    def seen(self, now: float) -> dict[str, bytes | None]:
        """The apps of the last 30 days' catalogues, with their permissions where any gave them."""
        return self._catalogued() | {a: s.permissions for a, s in self._remembered(now).items()}

    def _catalogued(self) -> dict[str, bytes | None]:
        catalogue = self.group.catalogue
        return dict(zip(catalogue.apps, catalogue.permissions, strict=True)) if catalogue else {}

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
