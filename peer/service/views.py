"""What a member may see of one group, from the stored state alone."""

from collections.abc import Sequence

from peer.group import outlook, tips
from peer.group.device import Device
from peer.group.outlook import Outlook, Step
from peer.group.state import State
from peer.recommending import permissions, results
from peer.service.requests import GroupStatus, SentAnswer, SentVote, TipRow, Told
from ppmars import system
from protocol.group import terms
from protocol.group.cards import Tip
from protocol.poll.positions import Positions

_NAMES_SHOWN = 8

NO_USAGE = (
    "No usage is imported, or all of it is hidden, so you have nothing to vote on. "
    "Run `peer scan` or `peer add APP`, and see `peer profile`."
)

_STEPS = {
    Step.ADMISSION: "Waiting for the keeper to admit you. Run `peer sync` later.",
    Step.REMOVED: "You are no longer a member. Run `peer leave`, or join with a new invite.",
    Step.UPGRADE: "Waiting for {names}, the keeper, to upgrade ppmars and come online.",
    Step.FORK: "The log has forked. Waiting for {names}, the keeper, to come online and mend it.",
    Step.MEMBERS: "Waiting for {needed} more to join. {keeper} invites with `peer invite`.",
    Step.TERM: "Waiting for {names}, the keeper, to come online and start the poll.",
    Step.BALLOTS: "Waiting for {needed} more to vote: {names}.",
    Step.CALL: "Waiting for {names}, the keeper, to come online and call the count.",
    Step.RELEASES: "Waiting for {needed} more to come online and open the count: {names}.",
    Step.NOTHING: "The count is up to date.",
}

_KEEPERS_STEPS = {
    Step.FORK: "The log has forked. Run `peer sync` to mend it.",
    Step.MEMBERS: "Waiting for {needed} more to join. Invite them with `peer invite`.",
    Step.TERM: "Run `peer sync` to start the poll.",
    Step.CALL: "Enough ballots are in. Run `peer sync` to call the count.",
}
"""For the keeper itself to read."""

_UNASKED = "The poll starts once someone runs `peer recommend`, or an hour after the last join."


def outside(group: str, step: Step = Step.ADMISSION) -> GroupStatus:
    return GroupStatus(group, 0, None, 0, None, "none", [], step, _STEPS[step], [])


def status(name: str, state: State, device: Device, now: float) -> GroupStatus:
    group, count, counted = state.group, state.count, state.counted
    ahead = outlook.of(state, now)
    if state.id not in group.members:
        return outside(name, ahead.step)
    waiting = [group.members[member].name for member in ahead.waiting_for]
    is_counted = bool(counted and state.id in counted.voters)
    return GroupStatus(
        group=name,
        members=len(group.members),
        keeper=state.name(group.keeper),
        counted=count.members if count else 0,
        counted_at=results.moment(count.at) if count else None,
        my_ballot="counted" if is_counted else "waiting" if state.notes.ballots else "none",
        waiting_for=waiting,
        step=ahead.step,
        next_step=_sentence(state, ahead, now),
        advice=_advice(state, device, ahead, now),
        id=group.id.hex(),
    )


def told(state: State, device: Device) -> Told:
    notes, group = state.notes, state.group
    positions = Positions(device.directory, group.length)

    def named(position: int) -> tuple[str, str]:
        app = notes.voted_for.get(position) or positions.app(position)
        return (app, device.label(app)) if app else (f"#{position}", "")

    cast = max((ballot.yeses for ballot in notes.ballots.values()), default=0)
    yeses, answers = (notes.votes.yeses[:cast], notes.votes.answers) if notes.votes else ((), {})
    votes = (SentVote(*named(at), decoy=at not in notes.voted_for) for at in yeses)
    return Told(
        sorted(votes, key=lambda vote: (vote.decoy, vote.label.casefold())),
        sorted((SentAnswer(*named(at), yes) for at, yes in answers.items()), key=lambda a: a.app),
        [tip_row(state, device, state.name(state.id) or "", tip) for tip in tips.mine(state)],
        sorted(results.moment(ballot.at) for ballot in notes.ballots.values()),
        [group.members[seat].name for seat in group.term.seats] if group.term else [],
        terms.degree(group.threshold) + 1,
    )


def tip_row(state: State, device: Device, author: str, tip: Tip) -> TipRow:
    """The directory names a listed app, whatever the tip calls it."""
    count, (bits,) = state.count, permissions.unpacked([tip.permissions])
    position = Positions(device.directory, state.group.length).of(tip.app)
    listed = device.directory.index(tip.app) is not None
    return TipRow(
        app=tip.app,
        label=tip.label if tip.label and not listed else device.label(tip.app),
        author=author,
        note=tip.note or None,
        link=tip.link if tips.is_link(tip.link) else None,
        permissions=None if bits is None else permissions.resources(bits),
        votes=count.votes.get(position) if count else None,
        at=results.moment(tip.at),
    )


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")


def _sentence(state: State, ahead: Outlook, now: float) -> str:
    others = [state.group.members[id].name for id in ahead.waiting_for if id != state.id]
    names = ["you"] * (state.id in ahead.waiting_for) + others
    if ahead.step is Step.BALLOTS and len(names) < ahead.needed:
        joining = ahead.needed - len(names)
        return f"New ballots enter as a batch. Waiting for {joining} more to join and vote" + (
            f", and for {listed(names)}." if names else "."
        )
    if state.is_keeper and _is_unasked(state, ahead, now):
        return _UNASKED
    steps = _STEPS | _KEEPERS_STEPS if state.is_keeper else _STEPS
    keeper = state.name(state.group.keeper)
    return steps[ahead.step].format(names=listed(names), needed=ahead.needed, keeper=keeper)


def _is_unasked(state: State, ahead: Outlook, now: float) -> bool:
    first = ahead.step is Step.TERM and not state.group.length
    return first and not outlook.first_term_due(state, now)


def _advice(state: State, device: Device, ahead: Outlook, now: float) -> list[str]:
    notes, group = state.notes, state.group
    advice = [
        f"Others use {device.label(app)} too, but cannot know its name. "
        f"Share it with `peer tip {system.quote(app)}`."
        for app in results.worth_a_tip(state, device)
    ]
    if not notes.consent:
        advice.append("You have not yet agreed to vote. Run `peer sync` at a terminal.")
    elif not notes.votes and not any(device.profile().trust.values()):
        advice.append(NO_USAGE)
    elif state.id in ahead.waiting_for and ahead.step in (Step.BALLOTS, Step.RELEASES):
        advice.append("Run `peer sync` to do your part.")
    if ahead.step is Step.BALLOTS:
        idle = state.idle() - {state.id}
        if names := [group.members[id].name for id in ahead.waiting_for if id in idle]:
            advice.append(f"These have no usage yet, or have not agreed to vote: {listed(names)}.")
    waits = notes.ballots and group.call and group.newcomers([state.id]) and not notes.hurry
    if waits and ahead.step is Step.BALLOTS:
        advice.append("Your ballot waits for a batch. `peer vote --now` lets it in alone.")
    if not state.is_keeper and _is_unasked(state, ahead, now):
        advice.append(_UNASKED)
    if cheats := [name for id in group.cheats if (name := state.name(id))]:
        advice.append(f"Left out for sending a bad ballot: {', '.join(sorted(cheats))}.")
    return advice
