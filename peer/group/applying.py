"""What someone keeps of a group until its keeper has admitted them."""

from pathlib import Path

from msgspec import Struct, structs

from peer.group.folders import APPLICATION
from ppmars import storage
from protocol.group.invite import Invite, token_hash
from protocol.wire import Hash, Id, Signed
from sharing.keys import Identity

_KEY = "joining.json"
_INVITE = "invite.json"


class Pending(Struct, frozen=True):
    """An application that has been lodged."""

    invite: str
    application: Signed
    wish: bool = False


def identity(folder: Path) -> Identity:
    """Stored before applying, so that a kill cannot spend an invite on a key that is then lost."""
    identity = Identity(storage.load(folder / _KEY, Id))
    storage.save(folder / _KEY, identity.seed)
    return identity


def load(folder: Path) -> Pending | None:
    return storage.load(folder / APPLICATION, Pending)


def save(folder: Path, pending: Pending) -> None:
    with storage.locked(folder / APPLICATION):
        storage.save(folder / APPLICATION, pending)


def wish(folder: Path) -> None:
    if pending := load(folder):
        save(folder, structs.replace(pending, wish=True))


def spend(folder: Path, invite: Invite) -> None:
    storage.save(folder / _INVITE, token_hash(invite.token))


def is_spent(folder: Path, invite: Invite) -> bool:
    """People start their node with the line that they first pasted. That is no new invite."""
    return storage.load(folder / _INVITE, Hash) == token_hash(invite.token)


def clear(folder: Path) -> None:
    for name in APPLICATION, _KEY:
        (folder / name).unlink(missing_ok=True)
