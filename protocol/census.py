"""The census: which apps do at least three of us use? (promise 4)

The dealer knows s but cannot unseal a report. The tallier can unseal, but lacks s and gets the
reports shuffled, so it reads only the names that three members reported, and no sender.

While the catalogue lacks an app's permissions, members who know them report a second text: the
name, a zero byte and the permission bits. It opens like any other, when three agree. It has no
decoys, so members stop for good once any catalogue has given the permissions: a tallier must not
be able to call for it again.
"""

import secrets
from collections import Counter
from collections.abc import Mapping, Sequence

from protocol import tally
from protocol.ceremony import Holder
from protocol.documents import PERMISSION_BYTES, Catalogue, reportable
from protocol.messages import Batch, Checksum, Message, Pile, Proceed, Reason, Refused, Send
from protocol.rounds import Fault, Lead, Round, Setback
from protocol.wire import BadMessage
from sharing import keys, reports
from sharing.keys import Identity, OneTimeKey

SEALED_BYTES = reports.REPORT_BYTES + keys.SEAL_BYTES
BATCH_BYTES = tally.REPORTS * SEALED_BYTES
_PILE_BYTES = 8 * BATCH_BYTES


def texts(
    apps: Sequence[str], permissions: Mapping[str, int], seen: Mapping[str, bytes | None]
) -> list[bytes]:
    """What a member reports. Permissions take only the room that its apps leave."""
    named = [app for app in apps if reportable(app)]
    facts = [
        app.encode() + b"\0" + permissions[app].to_bytes(PERMISSION_BYTES)
        for app in named
        if app in permissions and not seen.get(app)
    ]
    return [*(app.encode() for app in named), *facts][: tally.REPORTS]


class Reporter(Holder):
    """A holder in a census. The one who is the dealer also shuffles the batches."""

    def __init__(self, identity: Identity, round: Round, texts: Sequence[bytes]) -> None:
        super().__init__(identity, round)
        self._texts = texts
        self._reported = False
        self._batches: dict[bytes, bytes] = {}

    @property
    def _is_dealer(self) -> bool:
        return self.identity.id == self.round.plan.dealer

    def go_on(self, sender: bytes, message: Message) -> list[Send]:
        if self.secret is None:
            return []
        if isinstance(message, Proceed) and sender == self.round.requester and not self._reported:
            return self._report(self.secret)
        if isinstance(message, Batch) and self._is_dealer and sender in self.round.holders:
            return self._gather(sender, message.reports)
        return []

    def awaited(self) -> list[bytes]:
        if self._is_dealer and self._reported:
            return [holder for holder in self.round.holders if holder not in self._batches]
        return super().awaited()

    def _report(self, secret: bytes) -> list[Send]:
        plan = self.round.plan
        batch = [reports.report(secret, text) for text in self._texts]
        batch += [reports.padding() for _ in range(tally.REPORTS - len(batch))]
        try:
            sealed = b"".join(keys.seal(plan.sealing_key or b"", report) for report in batch)
        except ValueError:
            raise Refused(Reason.BAD_PLAN) from None
        self._reported, self.done = True, not self._is_dealer
        return [
            (self.round.requester, Checksum(self.round.hash, reports.checksum(batch).to_bytes(8))),
            (plan.dealer, Batch(self.round.hash, sealed)),
        ]

    def _gather(self, sender: bytes, batch: bytes) -> list[Send]:
        """Nothing leaves until every batch is in: a smaller pile would hide senders less."""
        if len(batch) == BATCH_BYTES:
            self._batches.setdefault(sender, batch)
        if len(self._batches) < len(self.round.holders):
            return []
        pile = _pieces(b"".join(self._batches.values()), SEALED_BYTES)
        secrets.SystemRandom().shuffle(pile)
        self.done = True
        parts = _pieces(b"".join(pile), _PILE_BYTES)
        return [(self.round.requester, Pile(self.round.hash, part)) for part in parts]


class Tallier(Lead):
    """The requester in a census. It is no holder of s, and reports nothing."""

    def __init__(self, round: Round, key: OneTimeKey) -> None:
        super().__init__(round.hash, round.holders)
        self._round, self._key = round, key
        self._checksums: dict[bytes, int] = {}
        self._pile = bytearray()

    def start(self) -> list[Send]:
        return [(holder, Proceed(self.exchange)) for holder in self._round.holders]

    def accept(self, sender: bytes, message: Message) -> list[Send]:
        dealer, whole = self._round.plan.dealer, len(self._round.holders) * BATCH_BYTES
        if isinstance(message, Checksum):
            self._checksums.setdefault(sender, int.from_bytes(message.value))
        elif isinstance(message, Pile) and sender == dealer:
            self._pile += message.reports
            if len(self._pile) > whole:
                raise BadMessage("a pile is too large")
        else:
            self.objects(sender, message)
        if sender in self._checksums and (sender != dealer or len(self._pile) == whole):
            self.waiting.discard(sender)
        return []

    def catalogue(self, seen: Mapping[str, bytes | None], now: float) -> Catalogue | None:
        """Open the pile; None if it names no app. The counts end with this call."""
        opened = [self._key.unseal(sealed) for sealed in _pieces(bytes(self._pile), SEALED_BYTES)]
        pile = [report for report in opened if report]
        expected = sum(self._checksums.values()) % 2**64
        if len(pile) < len(opened) or reports.checksum(pile) != expected:
            raise Setback({self._round.plan.dealer: Fault.SPOILED})
        counts, facts = _sorted_out(reports.recover(pile))
        group, reporters = self._round.group, len(self._round.holders)
        old = group.catalogue
        before, reported_before = (old.apps, old.reporters) if old else ((), 0)
        apps = tally.catalogued(counts, reporters, before, reported_before, seen=seen)
        if not counts or not apps:
            return None
        facts |= {app: bits for app, bits in seen.items() if bits}
        made = max(int(now), old.made + 1 if old else 0)
        permissions = tuple(map(facts.get, apps))
        return Catalogue(group.id, made, group.roster.version, reporters, tuple(apps), permissions)


def _sorted_out(opened: Counter[bytes]) -> tuple[dict[str, int], dict[str, bytes]]:
    """The count of each app, and the permissions that most agree on."""
    counts, facts = {}, dict[str, bytes]()
    for text, count in opened.most_common():
        name, separator, bits = text.partition(b"\0")
        app = name.decode(errors="surrogateescape")
        if not reportable(app):
            continue
        if not separator:
            counts[app] = count
        elif len(bits) == PERMISSION_BYTES:
            facts.setdefault(app, bits)
    return counts, facts


def _pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]
