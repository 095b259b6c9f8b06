"""The attacks on the live protocol's poll."""

from collections import Counter
from collections.abc import Collection, Mapping
from unittest.mock import patch

from msgspec import structs

from peer.group import counting
from protocol.group.entries import CallCount, Listed
from protocol.parcels import Kind
from simulation.attacks.audit.scene import Attack, Findings, Judged, Scene
from simulation.attacks.audit.spy import Defence, Spy, staged

_BATCH = 3


async def probing(scene: Scene, without: Defence | None) -> Findings:
    """A modified keeper calls counts of its own choice, and subtracts them.

    It tries to add each member's ballot alone. If the seats refuse, it adds a batch, and the
    batch's other members tell it their votes.
    """
    alone, helped = list[Judged](), list[Judged]()
    with patch.object(counting, "keep_counts", lambda *_, **__: False):
        async with staged(scene, without) as spy:
            await spy.cluster.count(spy.name)
            members = list(scene.usage)
            first = _BATCH + len(members) % _BATCH
            await _added(spy, members[:first])
            for start in range(first, len(members), _BATCH):
                batch = members[start : start + _BATCH]
                alone += [scene.judge(victim, await _added(spy, [victim])) for victim in batch]
                if without is not Defence.BATCHES:
                    gained = await _added(spy, batch)
                    for victim in batch:
                        told = Counter(a for m in batch if m != victim for a in _votes(spy, m))
                        helped.append(scene.judge(victim, gained - told))
    found = {(Attack.PROBE, Defence.BATCHES): alone, (Attack.ALLIES, Defence.RANDOM_VOTES): helped}
    return {(a, without): guesses for (a, d), guesses in found.items() if without in (None, d)}


async def joining(scene: Scene, without: Defence | None) -> Findings:
    """Fewer than a batch join in turn. A member compares the counts before and a period after."""
    newcomers, guesses = scene.victims[1 - _BATCH :], []
    usage = {member: own for member, own in scene.usage.items() if member not in newcomers}
    async with staged(scene, without, usage) as spy:
        await spy.cluster.count(spy.name)
        for newcomer in newcomers:
            before = spy.votes()
            await spy.cluster.join(newcomer, scene.usage[newcomer])
            await spy.cluster.settle()
            await spy.cluster.next_period()
            guesses.append(scene.judge(newcomer, _gain(before, spy.votes())))
    return {(Attack.JOIN, without): guesses}


async def hiding(scene: Scene, without: Defence | None) -> Findings:
    """Members hide half of their apps. The spy looks for an answer or a vote taken back."""
    hidden = {victim: sorted(scene.usage[victim])[::2] for victim in scene.victims}
    async with staged(scene, without) as spy:
        before, votes, listed = await spy.answers(hidden), spy.votes(), set(spy.catalogue)
        for victim, apps in hidden.items():
            spy.cluster.set_usage(victim, {**scene.usage[victim], **dict.fromkeys(apps, 0)})
            state = spy.cluster.states[victim]
            if without is Defence.KEPT_VOTES and state.notes.votes:
                state.note(votes=structs.replace(state.notes.votes, yeses=(), answers={}))
        await spy.cluster.next_period()
        after = await spy.answers(hidden)
        fallen = Counter(votes) - Counter(spy.votes())
        gone = listed.difference(spy.catalogue, fallen)  # pushed off a full catalogue

    def guess(victim: str) -> Judged:
        among = listed - gone - (scene.usage[victim].keys() - hidden[victim])
        return scene.judge(victim, before[victim] - after[victim].difference(fallen), among)

    return {(Attack.HIDING, without): list(map(guess, hidden))}


async def _added(spy: Spy, members: Collection[str]) -> Counter[str]:
    """Sign a call that adds these members' ballots, valid or not, and see what the seats open."""
    state, before, listing = spy.state, spy.votes(), dict(spy.state.group.listing)
    for id in map(spy.cluster.id, members):
        if ballot := state.mailbox.newest(Kind.BALLOT, id):
            listing[id] = Listed(id, ballot.version, ballot.hash)
    call = CallCount(tuple(listing.values()), ())
    state.send(state.log.written(call, spy.cluster.now(), state.random))
    state.read_entries()
    await spy.cluster.settle()
    return _gain(before, spy.votes())


def _gain(before: Mapping[str, int], after: Mapping[str, int]) -> Counter[str]:
    """An app that a count does not show has the spy's own vote, and no other."""
    return +Counter({app: votes - before.get(app, 1) for app, votes in after.items()})


def _votes(spy: Spy, ally: str) -> list[str]:
    votes = spy.cluster.states[ally].notes.votes
    cast = spy.cluster.devices[ally].corruption.yeses(votes.yeses if votes else (), spy.positions)
    return [spy.positions.app(at) or "" for at in cast]
