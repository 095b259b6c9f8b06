"""One hash that commits a dealer to every share: the root of a Merkle tree.

A list of hashes would send each of L holders L commitments; a path through the tree is log L.
A share has 255 bits of entropy, so its hash hides it without a salt.
"""

from collections.abc import Sequence

from sharing.derive import Label, digest


def commit(shares: Sequence[bytes]) -> tuple[bytes, list[list[bytes]]]:
    """The root, and for each share the path that ties it to the root."""
    level = [_leaf(place, share) for place, share in enumerate(shares)]
    paths: list[list[bytes]] = [[] for _ in shares]
    height = 0
    while len(level) > 1:
        level += [bytes(32)] * (len(level) % 2)
        for place, path in enumerate(paths):
            path.append(level[(place >> height) ^ 1])
        level = [digest(Label.BRANCH, *level[i : i + 2]) for i in range(0, len(level), 2)]
        height += 1
    return level[0], paths


def committed(root: bytes, place: int, share: bytes, path: Sequence[bytes]) -> bool:
    node = _leaf(place, share)
    for height, sibling in enumerate(path):
        pair = (sibling, node) if place >> height & 1 else (node, sibling)
        node = digest(Label.BRANCH, *pair)
    return node == root


def _leaf(place: int, share: bytes) -> bytes:
    return digest(Label.LEAF, place.to_bytes(4), share)
