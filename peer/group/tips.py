"""Tips: the only way in which an unlisted app's name leaves a device, and under its author's."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from peer.group.state import State
from ppmars.errors import Failure
from protocol import limits
from protocol.group.cards import Tip, Tips
from protocol.parcels import Kind, Parcel


def give(state: State, tip: Tip, now: float) -> None:
    """It replaces our earlier tip for the same app."""
    if len(tip.app.encode()) > limits.APP_BYTES:
        raise Failure(f"An app's name has at most {limits.APP_BYTES} bytes. Use a shorter one.")
    if max(map(len, (tip.note, tip.link, tip.label))) > limits.NOTE_LENGTH:
        raise Failure(f"A note or link has at most {limits.NOTE_LENGTH} characters. Shorten it.")
    if not (tip.note + tip.label).isprintable():
        raise Failure("A note is one line of plain text. Take out line breaks and control codes.")
    if tip.link and not is_link(tip.link):
        raise Failure(f"{tip.link} is no web address. Give one that starts with https://.")
    others = [each for each in mine(state) if each.app != tip.app]
    if len(others) >= limits.TIPS:
        raise Failure(f"You have given {limits.TIPS} tips. Take one back with `peer tip --undo`.")
    state.publish(Kind.TIPS, Tips((*others, tip)), now)


def take_back(state: State, app: str, now: float) -> Tip:
    given = mine(state)
    for tip in given:
        if tip.app == app:
            state.publish(Kind.TIPS, Tips(tuple(each for each in given if each is not tip)), now)
            return tip
    raise Failure(f"You have given no tip for {app}. `peer tips` lists the group's.")


def renew(state: State, now: float) -> None:
    """Give our tips again after a succession that voided entries: others may lack their key."""
    slip = state.log.voided and state.mailbox.newest(Kind.TIPS, state.id)
    if slip and state.mailbox.read(slip.hash).peek(Parcel).key != state.log.key and mine(state):
        state.publish(Kind.TIPS, Tips(mine(state)), now)


def mine(state: State) -> tuple[Tip, ...]:
    return (state.said(Kind.TIPS, state.id, Tips) or Tips(())).tips


def given(state: State) -> Iterator[tuple[str, Tip]]:
    """Each with its author's name, in the log's order of members."""
    said = state.all_said(Kind.TIPS, Tips)
    for id, member in state.group.members.items():
        for tip in said[id].tips if id in said else ():
            yield member.name, tip


def is_link(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    plain = text.isprintable() and " " not in text
    return plain and parts.scheme in ("http", "https") and bool(parts.netloc)
