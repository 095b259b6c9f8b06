"""How ids and addresses are written for people, without importing libp2p."""

import unicodedata

import base58

_ED25519_PREFIX = bytes.fromhex("002408011220")  # identity multihash of a protobuf public key


def peer_id(key: bytes) -> str:
    """The libp2p peer id of an Ed25519 public key."""
    return base58.b58encode(_ED25519_PREFIX + key).decode()


def public_key(text: str) -> bytes:
    """The reverse of `peer_id`. ValueError for anything else."""
    decoded = base58.b58decode(text)
    if decoded[:-32] != _ED25519_PREFIX:
        raise ValueError("not the id of an Ed25519 peer")
    return decoded[-32:]


def whole_address(address: str, key: bytes) -> str:
    return f"{address}/p2p/{peer_id(key)}"


def split_address(whole: str) -> tuple[bytes, str]:
    """The key and the address in a multiaddr that ends with /p2p/. ValueError if it does not."""
    address, _, peer = whole.partition("/p2p/")
    return public_key(peer), address


def folded(name: str) -> str:
    """The same for all the ways in which people type one name."""
    return unicodedata.normalize("NFKC", " ".join(name.split())).casefold()
