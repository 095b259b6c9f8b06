"""The two published schemes, step by step: sections 4.2 and 4.3 of the paper.

Each method follows one of the paper's figures from top to bottom, and plays every party in turn.
Whatever passes from one party to another goes through the transport. A script drives a scheme
with the same calls as a `Cluster`.
"""

import hashlib
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

import msgspec
from phe import PaillierPrivateKey, PaillierPublicKey

from ppmars.errors import Failure
from protocol import limits
from sharing import keys, shamir
from sharing.paillier import KEY_BITS
from simulation.harness.clear import Usage
from simulation.harness.life import EDGE, Life, Lives, scripted
from simulation.harness.outcome import Outcome
from simulation.published import arithmetic, formula
from simulation.published import parties as messages
from simulation.published.formula import Behaviours, Weights
from simulation.published.parties import Party

CENTER = "(privacy center)"


@dataclass(frozen=True)
class Sums:
    """All that a requester has once it has decrypted."""

    cohort: int
    p: int
    q: Mapping[str, int]
    """Unmasked, and summed over UB, RB and CB."""
    n: Mapping[str, float]


class Scheme:
    """What the two share. The Service Provider is the party called EDGE."""

    def __init__(self, lives: Lives, key_bits: int) -> None:
        self._lives, self._key_bits = lives, key_bits
        self._usage: dict[str, Mapping[str, float]] = {}
        self._lies: dict[str, tuple[Collection[str], Collection[str]]] = {}
        self._keys: dict[str, PaillierPrivateKey] = {}
        self._database: dict[int, dict[str, Behaviours]] = {}
        """The Service Provider's: masked uploads by period and anonymous id."""
        self.period = 0
        self.online: dict[str, Party] = {}

    def id(self, name: str) -> bytes:
        return self._lives.identities[name].id

    def mask(self, name: str, period: int) -> int:
        """E(s), as this member worked it out."""
        raise NotImplementedError

    def set_usage(self, name: str, amounts: Mapping[str, float]) -> None:
        self._usage[name] = amounts

    def corrupt(
        self, name: str, *, inflate: Collection[str] = (), deflate: Collection[str] = ()
    ) -> None:
        """Have a member lie in its uploads from now on. With no apps, it is honest again."""
        self._party(name)
        self._lies[name] = inflate, deflate

    async def found(self, usage: Usage) -> None:
        self._listen(EDGE, await self._lives.begin(EDGE))
        for name, amounts in usage.items():
            await self.join(name, amounts)

    async def join(self, name: str, amounts: Mapping[str, float]) -> None:
        self._listen(name, await self._lives.begin(name))
        self.set_usage(name, amounts)

    async def drop(self, name: str) -> None:
        await self._lives.end(name)
        del self.online[name]

    async def restart(self, name: str) -> None:
        self._listen(name, await self._lives.again(name))

    async def next_period(self) -> None:
        self.period += 1

    async def recommend(self, name: str, top: int = 10) -> Outcome:
        sums = await self.ask(name)
        return Outcome.of(self.ranked(name, sums)[:top], sums.cohort)

    def ranked(self, name: str, sums: Sums) -> list[tuple[str, float]]:
        return formula.ranked(sums.q, sums.p, sums.n, formula.behaviours(self._usage[name]))

    async def ask(self, name: str, weigh: Callable[[Weights], Weights] = formula.usable) -> Sums:
        """Figures 5 and 8. A curious requester passes its own `weigh`: nobody can check it."""
        member, provider = self._party(name), self._party(EDGE)
        requester, request = await self._request(name)

        protected = formula.correlations(self._database, requester.hex())
        sealed = keys.seal(request.key, msgspec.json.encode(protected))
        await provider.send(member, messages.Correlations(sealed))

        _, reply = await member.receive(messages.Correlations)
        opened = msgspec.json.decode(member.key.unseal(reply.sealed) or b"", type=Weights)
        masks = {period: self.mask(name, period) for period in opened}
        weights = weigh(
            {t: {j: round(rel / masks[t]) for j, rel in rels.items()} for t, rels in opened.items()}
        )
        if name not in self._keys:
            make = partial(arithmetic.paillier_key, self._key_bits)
            self._keys[name] = await member.transport.compute(make)
        key = self._keys[name]
        encrypted = await member.transport.compute(
            lambda: {t: arithmetic.encrypt(key.public_key, each) for t, each in weights.items()}
        )
        await member.send(provider, messages.Encrypted(key.public_key.n, encrypted))

        _, query = await provider.receive(messages.Encrypted)
        await provider.send(member, await provider.transport.compute(partial(self._serve, query)))

        _, result = await member.receive(messages.Result)
        p, q = await member.transport.compute(partial(_decrypted, key, result, masks))
        return Sums(1 + len({j for each in weights.values() for j in each}), p, q, result.influence)

    async def _request(self, name: str) -> tuple[bytes, messages.Request]:
        """All that comes before formula 3. Returns the request that the Service Provider took."""
        raise NotImplementedError

    def _serve(self, query: messages.Encrypted) -> messages.Result:
        key = PaillierPublicKey(query.modulus)
        outputs = {
            period: arithmetic.algorithm_1(key, weights, self._database[period])
            for period, weights in query.weights.items()
        }
        return messages.Result(outputs, formula.influence(self._database, query.weights))

    async def _upload(self, name: str) -> None:
        masked = arithmetic.masked(self._behaviours(name), self.mask(name, self.period))
        await self._party(name).send(self._party(EDGE), messages.Upload(self.period, masked))
        sender, upload = await self._party(EDGE).receive(messages.Upload)
        self._database.setdefault(upload.period, {})[sender.hex()] = upload.masked

    def _behaviours(self, name: str) -> Behaviours:
        honest = formula.behaviours(self._usage[name])
        return formula.corrupted(honest, *self._lies.get(name, ((), ())))

    def _members(self) -> list[str]:
        """Those online, longest-standing first."""
        return [name for name in self._usage if name in self.online]

    def _party(self, name: str) -> Party:
        self._lives[name]  # fails if it is not online
        return self.online[name]

    def _listen(self, name: str, life: Life) -> None:
        self.online[name] = Party(self._lives.identities[name], life.tap)
        life.nursery.start_soon(self.online[name].listen)


class Social(Scheme):
    """PPMARS-S: for each request, the group shares a fresh s and uploads on demand."""

    _masks: dict[str, int]

    def mask(self, name: str, period: int) -> int:
        return self._masks[name]

    async def _request(self, name: str) -> tuple[bytes, messages.Request]:
        """Figure 7."""
        group = {member: self.online[member] for member in self._members()}
        requester, provider = self._party(name), self._party(EDGE)
        secret = await self._share(group)

        modulus = arithmetic.rsa_modulus()
        self._masks = {name: arithmetic.mask(modulus, secret[name])}
        for other, party in group.items():
            if other != name:
                await requester.send(party, messages.Key(modulus))
                _, key = await party.receive(messages.Key)
                self._masks[other] = arithmetic.mask(key.modulus, secret[other])

        signature = requester.identity.sign(requester.id)
        await requester.send(provider, messages.Request(signature, requester.key.public))
        sender, request = await provider.receive(messages.Request)
        if not keys.verify(sender, sender, request.signature):
            raise Failure("The Service Provider refused a request with a bad signature.")
        self._database.clear()
        for other, party in group.items():
            await provider.send(party, messages.Collect())
            await party.receive(messages.Collect)
            await self._upload(other)
        return sender, request

    async def _share(self, group: Mapping[str, Party]) -> dict[str, int]:
        """Figure 6: s, as each member rebuilt it. The longest-standing is the most trusted."""
        dealer, *others = group.values()
        threshold = min(limits.DEFAULT_THRESHOLD, len(group))
        polynomial = [secrets.randbelow(shamir.PRIME) for _ in range(threshold)]
        shares = {dealer: shamir.evaluate(polynomial, _x(dealer.id))}
        for party in others:
            await party.send(dealer, messages.Enrol())
            sender, _ = await dealer.receive(messages.Enrol)
            await dealer.send(party, messages.Dealt(shamir.evaluate(polynomial, _x(sender))))
            shares[party] = (await party.receive(messages.Dealt))[1].value

        secret = {}
        for name, party in group.items():
            points = [(_x(party.id), shares[party])]
            for other in shares.keys() - {party}:
                await other.send(party, messages.Share(shares[other]))
                sender, share = await party.receive(messages.Share)
                points.append((_x(sender), share.value))
            secret[name] = shamir.rebuild(dict(points[:threshold]))
        return secret


class Cloud(Scheme):
    """PPMARS-C: a Privacy Center gives out s, and the Service Provider keeps every upload."""

    def __init__(self, lives: Lives, key_bits: int) -> None:
        super().__init__(lives, key_bits)
        self._secret, self._modulus = secrets.token_bytes(64), arithmetic.rsa_modulus()
        """The Privacy Center's."""
        self.registrations: dict[str, messages.Registered] = {}
        """Each member's, with s unsealed."""

    def mask(self, name: str, period: int) -> int:
        registration = self.registrations[name]
        secret = registration.secret
        for _ in range(period + 1):
            secret = hashlib.sha512(secret).digest()
        return arithmetic.mask(registration.modulus, int.from_bytes(secret))

    async def found(self, usage: Usage) -> None:
        self._listen(CENTER, await self._lives.begin(CENTER))
        await super().found(usage)

    async def join(self, name: str, amounts: Mapping[str, float]) -> None:
        """Figure 3, and a first upload."""
        center = self._party(CENTER)
        await super().join(name, amounts)
        member = self.online[name]
        await member.send(
            center, messages.Register(member.identity.sign(member.id), member.key.public)
        )

        sender, offer = await center.receive(messages.Register)
        if not keys.verify(sender, sender, offer.signature):
            raise Failure("The Privacy Center refused a registration with a bad signature.")
        countersignature = center.identity.sign(offer.signature)
        sealed = keys.seal(offer.key, self._secret)
        await center.send(member, messages.Registered(countersignature, self._modulus, sealed))

        _, reply = await member.receive(messages.Registered)
        secret = member.key.unseal(reply.secret)
        self.registrations[name] = msgspec.structs.replace(reply, secret=secret)
        await self._upload(name)

    async def next_period(self) -> None:
        """Figure 4: all who are online upload under the next link of the hash chain."""
        await super().next_period()
        for name in self._members():
            await self._upload(name)

    async def _request(self, name: str) -> tuple[bytes, messages.Request]:
        member, provider, center = map(self._party, (name, EDGE, CENTER))
        signature, registration = member.identity.sign(member.id), self.registrations[name]
        await member.send(
            provider, messages.Request(signature, member.key.public, registration.countersignature)
        )

        sender, request = await provider.receive(messages.Request)
        await provider.send(
            center, messages.Check(sender, request.signature, request.countersignature)
        )

        _, check = await center.receive(messages.Check)
        signed = keys.verify(check.member, check.member, check.signature)
        registered = keys.verify(center.id, check.signature, check.countersignature)
        await center.send(provider, messages.Checked(signed and registered))

        if not (await provider.receive(messages.Checked))[1].valid:
            raise Failure(f"The Privacy Center does not know {name}.")
        return sender, request


SCHEMES = {"published-s": Social, "published-c": Cloud}


@asynccontextmanager
async def open_scheme(
    usage: Usage, protocol: str, *, transport: str = "memory", key_bits: int = KEY_BITS
) -> AsyncIterator[Scheme]:
    """A Service Provider, and one member for each user. A smaller key only makes it quicker."""
    if protocol not in SCHEMES or key_bits < 2 * arithmetic.MASK_BITS:
        raise ValueError(f"protocol must be one of {tuple(SCHEMES)}, and key_bits at least 512")
    async with scripted() as nursery:
        scheme = SCHEMES[protocol](Lives(nursery, transport), key_bits)
        await scheme.found(usage)
        yield scheme


def _x(member: bytes) -> int:
    return int.from_bytes(member) % shamir.PRIME


def _decrypted(
    key: PaillierPrivateKey, result: messages.Result, masks: Mapping[int, int]
) -> tuple[int, Counter[str]]:
    total, sums = 0, Counter[str]()
    for period, output in result.outputs.items():
        p, q = arithmetic.decrypt(key, output, masks[period])
        total += p
        sums.update({app: sum(values) for app, values in q.items()})
    return total, sums
