"""What happens to the group: spells of faults, and after each a calm in which all must be well."""

from contextlib import suppress
from functools import partial

import trio

from peer.group import keeper, outlook
from ppmars.errors import Failure
from protocol import limits
from protocol.messages import Order
from simulation import EDGE
from simulation.harness.cluster import PACE, PERIOD

PERIODS_A_SPELL, REQUESTS_A_PERIOD = 3, 5

PERIODS_TO_RECOVER = 4
"""A keeper may wait a month for a carried count, and then a month for a stalled one."""


class Story:
    def __init__(self, cluster, ledger, usage, members, rng):
        self.cluster, self.ledger, self.tally, self.rng = cluster, ledger, cluster.tally, rng
        self.usage, self.apps = usage, sorted({app for own in usage.values() for app in own})
        self.members, self.size, self.keeper = list(members), len(members), members[0]
        self.evicted, self.unsettled = [], False

    async def spell(self):
        cluster, rng = self.cluster, self.rng
        for _ in range(PERIODS_A_SPELL):
            cluster.back_up(rng.choice([self.keeper, *self.members]), rng)
            if rng.random() < 0.6:
                await self.restore()
            if rng.random() < 0.25:
                await self.change_members()
            if rng.random() < 0.5:
                cluster.room[rng.choice([EDGE, *self.members])] = rng.randrange(12)
                self.tally["full disks"] += 1
            await self.with_a_kill(0.5, self.period)
            for _ in range(REQUESTS_A_PERIOD):
                await self.with_a_kill(0.15, self.request)
                if cluster.room and rng.random() < 0.15:
                    del cluster.room[rng.choice(list(cluster.room))]

    async def calm(self):
        """The faults stop. All must agree on who is in, and a new count and a list must come."""
        cluster, check = self.cluster, self.ledger.check
        cluster.room.clear()
        await trio.sleep(PACE.patience)  # a parcel that could not be saved is asked for only then
        await self.start_all()
        for name in self.members:
            if name not in cluster.backups:
                cluster.back_up(name, self.rng)
        since = cluster.now()
        for waited in range(1, PERIODS_TO_RECOVER + 1):
            await self.meet()
            await self.period()
            if self.has_count(since):
                self.tally["longest recovery"] = max(self.tally["longest recovery"], waited)
                break
        else:
            check(False, "lost", f"no count comes after the faults\n{self.standing()}")
        members, evicted = set(map(cluster.id, self.members)), set(map(cluster.id, self.evicted))
        for name in self.members:
            group = cluster.states[name].group
            check(members <= group.members.keys(), "lost", f"{name} has dropped a member")
            check(evicted <= group.former.keys(), "lost", f"{name} has undone an eviction")
            check(group.members.keys() <= members, "lost", f"{name} has a member too many")
        cohort = await self.request()
        check(cohort, "lost", "a request is not scored, though the faults have stopped")
        check(set(cohort or ()) <= set(self.members), "lost", "an evicted member took part")
        for name in cluster.online.keys() & self.evicted:
            await cluster.drop(name)
        parents = cluster.states[self.keeper].log._parents.values()
        self.tally["forks"], self.unsettled = sum(len(each) > 1 for each in parents), False

    def has_count(self, since):
        """All hold one new count. It may leave out only newcomers who are fewer than a batch."""
        states = [self.cluster.states[name] for name in self.members]
        call, group = states[0].counted, states[0].group
        agreed = len({state.counted and state.counted.hash for state in states}) == 1
        if not (call and agreed and call.at > since):
            return False
        waiting = {state.id for state in states} - call.listing.keys()
        return len(waiting) < group.batch and waiting.isdisjoint(call.voters)

    def standing(self):
        lines = []
        for name in self.members:
            state = self.cluster.states[name]
            call, step = state.counted, outlook.of(state, self.cluster.now()).step
            listed = call and (call.number, [*map(state.name, call.listing)])
            lines.append(f"  {name}: entry {state.group.number}, next {step}, count {listed}")
        return "\n".join(lines)

    # Daily life

    async def period(self):
        """Four weeks pass, in which two members take up an app. All draw, and the group counts."""
        cluster = self.cluster
        self.tally["periods"] += 1
        for name in self.rng.sample(self.members, 2):
            self.usage[name] = {**self.usage[name], self.rng.choice(self.apps): 1.0}
            cluster.set_usage(name, self.usage[name])
        cluster.advance(PERIOD / limits.HOUR)
        for name in sorted(cluster.online.keys() - {EDGE}):
            cluster.syncer(name).work()
        online = [*map(cluster.id, cluster.online)]
        await cluster.within(self.keeper, lambda: cluster.syncer(self.keeper).finish_count(online))
        await trio.sleep(0.1)

    async def meet(self):
        for name in self.members:
            await self.cluster.syncer(name).visit()

    async def request(self):
        """The others who took part, if it was scored."""
        cluster = self.cluster
        name = self.rng.choice([name for name in self.members if name in cluster.online])
        node, cohort, scored = cluster.node(name), [], []
        post = node.post

        def note_cohort(sends):
            for _, message in (sends := list(sends)):
                if isinstance(message, Order):
                    holders = [node.name(signed.signer) for signed in message.confirmations]
                    cohort[:] = node.state.count, [each for each in holders if each != name]
            post(sends)

        async def ask():
            try:
                outcome = await cluster.recommend(name)
            except Failure as failure:
                excused = cluster.room.get(name) == 0 or not node.state.count
                self.ledger.check(excused, "lost", f"{name}'s request failed: {failure}")
                return
            if outcome.cohort:
                self.ledger.check_list(name, outcome, *cohort)
                scored.extend(cohort[1])

        node.post = note_cohort
        await cluster.within(name, ask)
        node.post = post
        self.tally["unscored"] += not scored
        return scored

    async def change_members(self):
        """The keeper admits a newcomer, or evicts a member if there is one to spare."""
        cluster = self.cluster
        if self.keeper not in cluster.online or self.keeper in cluster.room:
            return
        state, self.unsettled = cluster.states[self.keeper], True
        known = [name for name in self.members[1:] if cluster.id(name) in state.group.members]
        if len(self.members) > self.size and known:
            name = self.rng.choice(known)
            keeper.evict(state, cluster.id(name), cluster.now())
            self.members.remove(name)
            self.evicted.append(name)
            self.tally["evictions"] += 1
        else:
            self.tally["admissions"] += 1
            name = f"newcomer-{self.tally['admissions']}"
            self.usage[name] = self.rng.choice(list(self.usage.values()))
            await cluster.join(name, self.usage[name])
            self.members.append(name)
        await cluster.syncer(self.keeper).visit()

    # Faults

    async def with_a_kill(self, chance, action):
        """Maybe kill someone some steps into the action. Whoever is down starts again after it."""

        async def kill(victim, steps):
            for _ in range(steps):
                await trio.lowlevel.checkpoint()
            self.tally["kills"] += 1
            with trio.CancelScope(shield=True):
                await self.cluster.drop(victim)

        async with trio.open_nursery() as nursery:
            if self.rng.random() < chance:
                victim = self.rng.choice(sorted(self.cluster.online))
                nursery.start_soon(partial(kill, victim, self.rng.randrange(100)))
            await action()
            nursery.cancel_scope.cancel()
        await self.start_all()

    async def start_all(self):
        for name in EDGE, *self.members:
            if name not in self.cluster.online:
                await self.start(name)

    async def start(self, name):
        self.tally["restarts"] += 1
        try:
            await self.cluster.restart(name)
        except Failure as failure:
            excused = self.cluster.room.get(name) == 0
            self.ledger.check(excused, "lost", f"{name} does not start: {failure}")
            with suppress(Failure):
                await self.cluster.drop(name)

    async def restore(self):
        """Anyone, evicted or not. A keeper may come back alone, and act on what it knew then.

        An entry that only the keeper holds goes with its folder, so it is restored only once the
        group has had a calm since its last eviction or admission.
        """
        cluster, rng = self.cluster, self.rng
        keepers = [] if self.unsettled else [self.keeper] * 4
        names = [*keepers, *self.members[1:], *self.evicted[-1:]]
        if not (names := [name for name in names if name in cluster.backups]):
            return
        name = rng.choice(names)
        await cluster.restore(name, rng.choice(cluster.backups[name]))
        self.ledger.went_back(name)
        self.tally["restores"] += 1
        self.tally["of the keeper"] += name == self.keeper
        if alone := name == self.keeper and rng.random() < 0.6:
            for other in list(cluster.online):
                await cluster.drop(other)
        await self.start(name)
        if alone:
            await self.change_members()
            self.tally["alone"] += 1
            await self.start_all()
