"""A record in the clear of all that members draw, cast and accept, and the checks against it."""

import logging
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

from msgspec import structs

from peer.group import stored, voter
from peer.recommending import ranking
from protocol.poll.ballots import Poll
from protocol.poll.positions import Positions, full_length
from protocol.poll.votes import Votes
from protocol.scoring.similarity import sums_in_the_clear


class Ledger(logging.Handler):
    """Nodes survive their own exceptions, so the checks record and never raise."""

    def __init__(self, cluster):
        super().__init__(logging.ERROR)
        self.cluster, self.tally, cluster.on_load = cluster, cluster.tally, self._loaded
        self.restored = set()
        self._votes, self._answers, self._rows, self._counts, self._row = {}, {}, {}, {}, None

    def check(self, holds, kind, what):
        if not holds:
            self.tally[kind] += 1
            print(f"{kind} in period {self.tally['periods']}: {what}", flush=True)

    def emit(self, record):
        self.check(False, "crashed", self.format(record))

    def watching(self):
        """Until the result is closed, hear of each row cast and each state saved."""
        cast, save, stack = Poll.cast, stored.save, ExitStack()

        def casting(poll, voter, version, yeses, random):
            self._row = set(yeses)
            return cast(poll, voter, version, yeses, random)

        def saving(path, kept):
            row, self._row = self._row, None
            save(path, kept)
            if row is not None:
                self._rows[list(kept.notes.ballots)[-1]] = row, set(kept.notes.votes.yeses)
            self._check_votes(path.parent.name, kept.notes.votes)
            self._check_counts(path.parent.name, kept.notes.counts)

        stack.enter_context(patch.object(Poll, "cast", casting))
        stack.enter_context(patch.object(stored, "save", saving))
        return stack

    def went_back(self, name):
        """A backup may lack later votes. Nothing else may take one back."""
        self.restored.add(self.cluster.id(name))
        del self._votes[name]

    def check_list(self, requester, outcome, scored, others):
        state, device = self.cluster.states[requester], self.cluster.devices[requester]
        positions, own = Positions(device.directory, scored.length), self._votes[requester]
        trust, catalogue = positions.trust(device.profile().trust), scored.catalogue
        answers = (votes.answers if (votes := self._votes[name]) else {} for name in others)
        rows = [[each.get(position, False) for position in catalogue] for each in answers]
        sums = sums_in_the_clear(ranking.query(trust, catalogue), rows)
        blur = ranking.blur(own.key if own else state.identity.seed, others)
        weights = ranking.weights(state.count, voter.counted_yeses(state), device.directory)
        scores = ranking.scores(weights, ranking.lifts(scored, trust, sums, blur))
        named = {app: score for at, score in scores.items() if (app := positions.app(at))}
        ranked = ranking.ranked(named, device.profile().excluded)[:10]
        clear = [(app, round(score, 4)) for app, score in ranked], len(others) + 1
        shown = list(zip(outcome.apps, outcome.scores, strict=True)), outcome.cohort
        self.check(shown == clear, "wrong", f"{requester} was shown {shown}, not {clear}")
        self.tally["requests" if ranked else "empty lists"] += 1

    def _loaded(self, name):
        votes = self.cluster.states[name].notes.votes
        kept = self._votes.setdefault(name, votes) == votes
        self.check(kept, "lost", f"{name} started with other votes than it had saved")

    def _check_votes(self, name, votes):
        """Votes and answers come from the member's one set of coins, whatever it has forgotten."""
        before, self._votes[name] = self._votes.get(name), votes
        if not votes or votes is before:
            self.check(votes or not before, "lost", f"{name} forgot its votes")
            return
        device = self.cluster.devices[name]
        due = before = structs.replace(before, key=device.key) if before else Votes(device.key)
        if before.due(now := self.cluster.now()) and votes.draw != before.draw:
            positions = Positions(device.directory, full_length(device.directory))
            due = before.drawn(positions.trust(device.profile().trust), positions.length, now)
        grown = votes.yeses[: len(before.yeses)] == before.yeses
        self.check(grown and votes.yeses == due.yeses, "lost", f"{name} drew its votes afresh")
        standing, same = before.answers if before.year == votes.year else {}, True
        for position, answer in votes.answers.items():
            coin = name, votes.year, position, position in votes.yeses
            first = standing.get(position)
            same &= answer == (self._answers.setdefault(coin, answer) if first is None else first)
        self.check(same, "lost", f"{name} drew an answer afresh")

    def _check_counts(self, name, counts):
        for hash, opened in counts.items():
            if hash not in self._counts:
                call = self.cluster.states[name].group.calls[hash]
                self._counts[hash] = self._in_the_clear(call), len(_ballots(call))
                self._check_one_vote_each(call)
                self.tally["counts"] += 1
            right = (opened.count.votes, opened.count.members) == self._counts[hash]
            self.check(right, "wrong", f"{name} accepted a count that is not the ballots' sum")

    def _in_the_clear(self, call):
        votes = Counter(self._in_the_clear(call.term.carried) if call.term.carried else {})
        for listed in call.listing.values():
            votes.update(self._rows[listed.ballot][0])
        return {position: n for position, n in votes.items() if n >= 2}

    def _check_one_vote_each(self, call):
        """Each vote is cast once. One that a backup forgot may be lost, but never counts twice."""
        carried = call.term.carried
        before, shown = (_ballots(carried), self._in_the_clear(carried)) if carried else ({}, {})
        for member, listed in call.listing.items():
            row, votes = self._rows[listed.ballot]
            earlier = set().union(*(self._rows[ballot][0] for ballot in before.get(member, ())))
            if member in self.restored:
                once = row <= votes and not row & earlier & shown.keys()
            else:
                once = row == votes - earlier
            self.check(once, "wrong", "a ballot repeats a vote, or leaves one out")


def _ballots(call):
    """Each member's ballots in a count and in those that it carries."""
    held = _ballots(call.term.carried) if call.term.carried else {}
    return held | {m: (*held.get(m, ()), each.ballot) for m, each in call.listing.items()}
