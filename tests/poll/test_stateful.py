"""Honest members, to whom anything may happen in any order.

For a long run: POLL_EXAMPLES=2000 ./run pytest tests/poll/test_stateful.py -s --timeout=0
"""

import os
import sys
from collections import Counter
from contextlib import suppress
from itertools import permutations, takewhile

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from poll.world import APPS, NAMES, Shortlist, World

from peer.group import outlook
from ppmars.errors import Failure
from protocol import limits
from protocol.group.succession import Backing
from protocol.parcels import ALLOWANCES, Kind

EXAMPLES = int(os.environ.get("POLL_EXAMPLES", 0))
SEEN = Counter()

anyone = st.integers(0, 23)
apps = st.sets(st.sampled_from(APPS[:8]), max_size=6)
fuses = st.none() | st.integers(0, 6)


class Watched(World):
    """Keeps a record, in the clear, of what each member cast and of each count that it accepted."""

    def __init__(self, *arguments, **options):
        self.rows, self.counts, self.callers = {}, {}, {}
        self.restored, self.waived, self._row = set(), set(), None
        super().__init__(*arguments, **options)

    def casting(self, voter, yeses):
        self._row = set(yeses)

    def saved(self, person, kept):
        if self._row is not None:
            self.rows[list(kept.notes.ballots)[-1]] = self._row, set(kept.notes.votes.yeses)
            self._row = None
        for hash, opened in kept.notes.counts.items():
            if call := person.group.calls.get(hash):
                self.counts.setdefault(hash, (call, []))[1].append(opened.count)
        log = person.state.log
        if len(kept.log) > len(log.history):  # it is signing an entry, and knows this much
            known = {**(log.voided.calls if log.voided else {}), **log.group.calls}
            self.callers[kept.log[-1].hash] = known, set(log.group.members)

    def in_the_clear(self, call):
        votes = Counter(self.in_the_clear(call.term.carried) if call.term.carried else {})
        for listed in call.listing.values():
            votes.update(self.rows[listed.ballot][0])
        return {position: n for position, n in votes.items() if n >= 2}


def ballots_in(call):
    """Each member's ballots in a count and in those that it carries, oldest first."""
    held = ballots_in(call.term.carried) if call.term.carried else {}
    return held | {m: (*held.get(m, ()), each.ballot) for m, each in call.listing.items()}


def descends(later, earlier, known):
    """Whether `later` builds on `earlier`, by its term's calls and the counts that they carry."""
    if later.term.hash == earlier.term.hash:
        return later.hash == earlier.hash or earlier.hash in known[later.hash][0]
    return bool(later.term.carried) and descends(later.term.carried, earlier, known)


def is_split(logs):
    """What no rule mends: a succession that some follow, and that others must refuse."""
    for log, other_log in permutations(logs, 2):
        one, other = log.group, other_log.group
        pairs = zip(one.succession, other.succession, strict=False)
        reign = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        if reign == len(other.succession):
            continue
        keeper = one.succession[reign - 1].successor if reign else one.founder
        step, ours = other.succession[reign], one.succession[reign : reign + 1]
        handover = keeper in step.backers
        if ours and handover == (keeper in ours[0].backers):
            return True  # two handovers by one keeper, or two appointments
        if ours and not handover and step.backings[0].peek(Backing).head not in log.entries:
            return True  # an appointment after entries that a restored keeper's handover voided
        if step.successor in one.former:
            return True
        if not handover and 2 * len(step.backers & set(one.seats)) <= len(one.seats):
            return True  # the keeper changed the seats while they appointed another
    return False


class Life(RuleBasedStateMachine):
    world = None

    @initialize(
        members=st.integers(3, 8),
        edge=st.booleans(),
        settled=st.booleans(),
        seed=st.integers(0, 2**16),
    )
    def found(self, members, edge, settled, seed):
        self.world = world = Watched(members, edge=edge, seed=seed)
        self.backups = {person: [person.disk.backup()] for person in world.people}
        self.removals, self.judged, self.met = {}, {}, set()
        world.wait(0.05)
        if settled:
            world.gather()
        SEEN["examples"] += 1

    def pick(self, number, among=None):
        among = [p for p in self.world.people if p.state] if among is None else among
        return among[number % len(among)] if among else None

    def a_keeper(self, number):
        """After a restore or an appointment, more than one may think so."""
        return self.pick(number, [p for p in self.world.people if p.inside and p.state.is_keeper])

    def a_member(self, number, of):
        return self.pick(number, [p for p in self.world.people if p.id in of.group.members])

    def attempt(self, person, fuse, action, *arguments):
        person.disk.fuse, self.world._row = fuse, None
        with self.world.mishaps(), suppress(Failure):
            action(*arguments)
        SEEN["kills"] += fuse is not None and person.disk.fuse is None
        person.disk.fuse, self.world._row = None, None

    @rule(one=anyone, other=anyone, trouble=st.sampled_from([0, 0, 0.1, 0.4]), fuse=fuses)
    def meet(self, one, other, trouble, fuse):
        world, visitor = self.world, self.pick(one)
        others = [p for p in world.people if p.state and p is not visitor]
        host = self.pick(other, others + [world.edge] * (4 if world.edge else 0))
        world.trouble = trouble
        self.attempt(world.dice.choice([visitor, host]), fuse, world.meet, visitor, host)
        world.trouble = 0

    @rule(one=anyone, some=st.lists(anyone, min_size=1, max_size=6), laps=st.integers(1, 3))
    def visit_the_keeper_in_turn(self, one, some, laps):
        if host := self.a_keeper(one):
            for visitor in map(self.pick, some * laps):
                if visitor is not host:
                    self.world.meet(visitor, host)

    @rule(absent=st.lists(anyone, max_size=3), victim=anyone, fuse=st.none() | st.integers(0, 30))
    def gather(self, absent, victim, fuse):
        away = set(map(self.pick, absent))
        if present := [p for p in self.world.people if p.state and p not in away]:
            self.attempt(self.pick(victim, present), fuse, self.world.gather, *present)

    @rule(one=anyone, fuse=fuses)
    def work_alone(self, one, fuse):
        self.attempt(person := self.pick(one), fuse, person.work)

    @rule()
    def late_messages_come(self):
        letters, self.world.late = self.world.late, []
        self.world.dice.shuffle(letters)
        self.world.deliver(letters)

    @rule(days=st.sampled_from([0.1, 1, 1, 8, 31, 370]))
    def time_passes(self, days):
        self.world.wait(days)

    @rule(one=anyone, uses=st.lists(apps, min_size=1, max_size=3), door=anyone, fuse=fuses)
    def invite(self, one, uses, door, fuse):
        if host := self.a_keeper(one):
            for each in uses[: len(NAMES) - 2 - len(self.world.people)]:
                self.apply(self.world.invite(host, each), door, fuse)

    @rule(one=anyone, door=anyone)
    def apply_again(self, one, door):
        if guest := self.pick(one, [p for p in self.world.people if not p.state]):
            self.apply(guest, door, None)

    def apply(self, guest, door, fuse):
        world = self.world
        host = next(p for p in world.people if p.id == guest.invite.keeper)
        door = world.edge if world.edge and door % 3 == 2 else host
        self.attempt(door, fuse, world.apply, guest, door)
        if guest.state:
            self.backups[guest] = [guest.disk.backup()]
            world.meet(guest, door)

    @rule(one=anyone, other=anyone, fuse=fuses)
    def evict(self, one, other, fuse):
        if host := self.a_keeper(one):
            self.attempt(host, fuse, self.world.evict, host, self.a_member(other, host))

    @rule(one=anyone)
    def leave(self, one):
        if (person := self.pick(one)).inside:
            person.state.note(left=True)
            person.work()

    @rule(one=anyone, uses=apps, hurry=st.booleans(), upgrade=st.booleans())
    def change(self, one, uses, hurry, upgrade):
        person = self.pick(one)
        person.device.apps = uses
        person.device.directory = Shortlist(person.device.directory + upgrade)
        if hurry:
            self.world.waived.add(person.id)
            person.state.note(hurry=True)

    @rule()
    def back_up(self):
        for person, backups in self.backups.items():
            backups.append(person.disk.backup())

    @rule(one=anyone, keepers=st.booleans(), which=anyone, works=st.booleans())
    def restore(self, one, keepers, which, works):
        if person := self.a_keeper(one) if keepers else self.pick(one):
            person.restore(self.pick(which, self.backups[person]))
            self.world.restored.add(person.id)
            self.removals.pop(person, None)
            if works:
                person.work()

    @rule(one=anyone, edge=st.booleans())
    def restart(self, one, edge):
        ((edge and self.world.edge) or self.pick(one)).restart()

    @rule(one=anyone, other=anyone, fuse=fuses)
    def hand_over(self, one, other, fuse):
        if (host := self.a_keeper(one)) and (heir := self.a_member(other, host)).state:
            self.attempt(host, fuse, self.world.hand_over, host, heir)

    @rule(one=anyone, meet=st.booleans())
    def appoint(self, one, meet):
        heir = self.pick(one)
        seats = [p for p in self.world.people if p.inside and p.id in p.group.seats]
        for each in seats:
            if heir.id in each.group.members and not each.state.is_keeper:
                self.world.appoint(heir, each)
                if meet and each is not heir:
                    self.world.meet(heir, each)

    @invariant()
    def all_is_well(self):
        self.world.now += 1
        SEEN["steps"] += 1
        self.check_counts()
        self.check_evictions()
        self.check_mailboxes()

    def check_counts(self):
        world = self.world
        for call, accepted in world.counts.values():
            if accepted:
                clear = world.in_the_clear(call), len(ballots_in(call))
                assert all((count.votes, count.members) == clear for count in accepted)
                accepted.clear()
        # Any call may come to be opened, so each is judged, accepted or not.
        calls = {h: c for p in world.people if p.state for h, c in p.group.calls.items()}
        for hash in sorted(calls.keys() - self.judged.keys()):
            self.check_one_vote_each(call := calls[hash])
            for other in self.judged.values():
                self.check_batch(call, other)
            self.judged[hash] = call
            SEEN["calls"] += 1
            SEEN["calls that carry"] += bool(call.term.carried)

    def check_one_vote_each(self, call):
        """Each vote is cast once. One that a backup forgot may be lost, but never counts twice."""
        world, carried = self.world, call.term.carried
        before, shown = (ballots_in(carried), world.in_the_clear(carried)) if carried else ({}, {})
        for member, listed in call.listing.items():
            row, votes = world.rows[listed.ballot]
            earlier = set().union(*(world.rows[ballot][0] for ballot in before.get(member, ())))
            if member in world.restored:
                assert row <= votes and not row & earlier & shown.keys()
            else:
                assert row == votes - earlier

    def check_batch(self, *pair):
        world = self.world
        first, second = map(ballots_in, pair)

        def few(members):
            return len(members) < 3 and members - world.waived

        if any(descends(a, b, world.callers) for a, b in (pair, pair[::-1])):
            assert not few({m for m in first | second if first.get(m) != second.get(m)})
        elif few(first.keys() ^ second.keys()):
            # What remains: the keeper of each had not heard of the other, or else the later
            # one had to do without a voter of a count that it did not carry. A call with the
            # voters of an earlier one adds nothing to what that one showed of them.
            for call, other in pair, pair[::-1]:
                known, members = world.callers[call.hash]
                new = all(each.voters != call.voters for each in known.values())
                if new and other.hash in known:
                    absent = {m for c in known.values() for m in c.voters} - call.voters
                    waited = call.at >= call.term.at + limits.WEEK
                    assert absent and (waited or not absent <= members)
            SEEN["exempt pairs"] += 1
            return
        assert not few(first.keys() ^ second.keys())
        SEEN["pairs of calls"] += 1

    def check_evictions(self):
        """Only a succession by those who had not heard of an eviction undoes it.

        Even then, a new keeper who had heard of it evicts again.
        """
        world = self.world
        for person in filter(lambda p: p.state, world.people):
            group, log = person.group, person.state.log
            reign, former = self.removals.get(person, (group.succession, set()))
            assert reign != group.succession or former <= group.former.keys()
            assert former.isdisjoint(group.members) or log.voided or reign != group.succession
            self.removals[person] = group.succession, set(group.former)
            self.met |= {"forks"} if log.forked else {"void branches"} if log.voided else set()
        if world.edge and (counter := world.edge.office._counters.get(world.id)) and counter.notice:
            notice = counter.notice
            reign, former = self.removals.get(world.edge, (None, ()))
            served = [p for p in world.people if p.id in former and world.edge.serves(p)]
            assert reign != notice.succession or not served
            self.removals[world.edge] = notice.succession, dict(notice.former)

    def check_mailboxes(self):
        world = self.world
        mailboxes = [(p.state.mailbox, p.disk) for p in world.people if p.state]
        if world.edge and (counter := world.edge.office._counters.get(world.id)):
            mailboxes.append((counter.mailbox, world.edge.disk))
        for mailbox, disk in mailboxes:
            rules, slips = mailbox.rules, disk.slips()
            assert mailbox.size == sum(slip.size for slip in slips)
            loose = [s for s in slips if s.hash not in rules.pinned]
            held = Counter((s.kind, s.author) for s in loose)
            assert all(n <= ALLOWANCES[kind].parcels for (kind, _), n in held.items())
            kinds = {s.kind for s in loose if s.author not in rules.members}
            assert kinds <= {Kind.APPLICATION, Kind.RELEASE} or not rules.keeper

    def teardown(self):
        if self.world and not sys.exception():
            self.check_liveness()

    def check_liveness(self):
        """Faults stop, and all who are left meet. They agree at once on the log.

        Where no backup was restored, a week is enough for the count. Otherwise mail may be lost,
        and the keeper waits up to a month for a carried count, and a month for a stalled one.
        """
        world = self.world
        for days in (0, 36, 36) if world.restored else (0, 7, 7):
            world.wait(days)
            for guest in [p for p in world.people if not p.state]:
                self.apply(guest, 0, None)
            world.gather()
            self.all_is_well()
            people = [p for p in world.people if p.state]
            if is_split([p.state.log for p in people]):
                SEEN["split groups"] += 1
                return
            group = max((p.group for p in people), key=lambda g: (len(g.succession), g.number))
            members = [p for p in people if p.id in group.members]
            (host,) = (p for p in members if p.state.is_keeper)
            assert {(p.group.head, p.state.log.forked) for p in members} == {(group.head, False)}
            assert not any(p.state.notes.left for p in members if p is not host)
            if world.edge:
                assert {p for p in people if world.edge.serves(p)} == set(members)
        SEEN["counts"] += len(world.counts)
        SEEN.update({"groups that agree", *self.met})

        voters = {p.id for p in members if p.state.notes.votes or p.device.apps}
        if len(members) >= group.quorum and len(voters) >= group.batch:
            assert outlook.term_in_force(host.state)
            waiting = group.newcomers(voters)
            assert len(waiting) < group.batch
            assert not any(p.state.notes.hurry for p in members if p.id in waiting)
            latest = (group.call or group.term.carried).hash
            assert {p.state.counted and p.state.counted.hash for p in members} == {latest}
            SEEN["groups with one count"] += 1


def test_any_life_of_a_group(short_rows):
    chosen = settings(
        max_examples=EXAMPLES or 50,
        stateful_step_count=40,
        derandomize=not EXAMPLES,
        phases=[Phase.generate],
    )
    run_state_machine_as_test(Life, settings=chosen)
    print(dict(SEEN))
    assert all(SEEN[each] for each in ("calls that carry", "kills", "groups with one count"))
