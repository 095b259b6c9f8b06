"""All that is due in a group now. Each duty looks at the state, so any may run at any time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from peer.group import counting, keeper, seat, tips, voter
from peer.group.device import Device
from peer.group.state import State
from ppmars.errors import Failure
from protocol.poll.positions import full_length

_EXAMINED = 4096


@dataclass
class Done:
    waits: bool = False
    """The keeper holds a count back for a moment, for ballots that may be on their way."""
    troubles: list[str] = field(default_factory=list)


def do(state: State, device: Device, now: float, *, patient: bool = False) -> Done:
    """A duty that fails, on a full disk or on damaged usage, does not stop the others."""
    done = Done()

    def as_member(duty: Callable[..., object], *arguments: object) -> object:
        try:
            return state.id in state.group.members and duty(state, *arguments)
        except (Failure, OSError) as error:
            done.troubles.append(str(error))
            return None

    def as_keeper(duty: Callable[..., object], *arguments: object) -> object:
        return state.is_keeper and as_member(duty, *arguments)

    if len(state.examined) > _EXAMINED:
        state.examined.clear()
    as_member(State.save_log)
    as_member(seat.open_counts, now)
    as_member(seat.take_over, now)
    as_keeper(keeper.keep_log, now)
    as_keeper(keeper.keep_members, now)
    as_keeper(counting.keep_terms, full_length(device.directory), now)
    as_member(voter.cast, device, now)
    as_member(voter.renew_card, device, now)
    done.waits = bool(as_keeper(partial(counting.keep_counts, patient=patient), now))
    as_member(seat.release, now)
    as_member(seat.open_counts, now)
    as_member(seat.renew_backing, now)
    as_member(tips.renew, now)
    as_keeper(keeper.keep_notice, now)
    return done
