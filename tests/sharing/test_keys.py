from random import Random

import pytest
from bad_ballots import flipped
from hypothesis import given, settings
from hypothesis import strategies as st
from nacl import bindings

from sharing import keys
from sharing.keys import Identity, OneTimeKey

ANN, BEN, CAT = (Identity(bytes([number]) * 32) for number in (1, 2, 3))
NEUTRAL = (1).to_bytes(32, "little")
OF_ORDER_8 = bytes.fromhex("c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a")

add = bindings.crypto_core_ed25519_add
identities = st.binary(min_size=32, max_size=32).map(Identity)


def twisted(point):
    """The point plus each of the seven others of small order."""
    return [point := add(point, OF_ORDER_8) for _ in range(7)]


UNUSABLE = [NEUTRAL, *twisted(NEUTRAL), *twisted(BEN.id), (2).to_bytes(32, "little")]


@settings(max_examples=20)
@given(identities, identities, st.randoms(use_true_random=True))
def test_a_disclosure_proves_the_point_that_both_compute(seat, voter, random):
    disclosure = seat.disclose(voter.id, random.randbytes)
    assert keys.disclosed(seat.id, voter.id, disclosure) == voter.agree(seat.id)


def test_a_disclosure_with_any_byte_changed_or_cut_proves_nothing():
    disclosure = ANN.disclose(BEN.id, Random(0).randbytes)
    for place in range(len(disclosure)):
        assert keys.disclosed(ANN.id, BEN.id, flipped(disclosure, place)) is None
        assert keys.disclosed(ANN.id, BEN.id, disclosure[:place]) is None


@pytest.mark.parametrize(("discloser", "other"), [(BEN, ANN), (CAT, BEN), (ANN, CAT)])
def test_a_disclosure_is_about_two_keys_in_their_order(discloser, other):
    assert keys.disclosed(discloser.id, other.id, ANN.disclose(BEN.id, Random(0).randbytes)) is None


def test_no_two_disclosures_share_a_nonce():
    """Two responses under one nonce would give the seat's key."""
    random = Random(0).randbytes

    def nonce(disclosure):
        challenge, response = int.from_bytes(disclosure[32:64]), int.from_bytes(disclosure[64:])
        return (response + challenge * ANN._scalar) % keys._ORDER

    assert len({nonce(ANN.disclose(other.id, random)) for other in (BEN, BEN, CAT)}) == 3


@pytest.mark.parametrize("false", [CAT.id, *twisted(ANN.agree(BEN.id))], ids=range(8))
def test_a_seat_cannot_prove_a_false_point(false, monkeypatch):
    """A challenge can cancel a part of small order, and the box would then fail to open."""
    monkeypatch.setattr(ANN, "agree", lambda _: false)
    random = Random(0).randbytes
    assert not any(keys.disclosed(ANN.id, BEN.id, ANN.disclose(BEN.id, random)) for _ in range(40))


@pytest.mark.parametrize("id", UNUSABLE, ids=range(len(UNUSABLE)))
def test_nothing_is_agreed_with_a_key_outside_the_group(id):
    assert not keys.usable(id)
    assert keys.unlock_from(ANN, id, bytes(40)) is None
    with pytest.raises(ValueError, match="degenerate"):
        keys.lock_for(ANN, id, b"text")


def test_only_the_recipient_unlocks_and_only_as_from_the_sender():
    locked = keys.lock_for(ANN, BEN.id, b"text")
    assert keys.unlock_from(BEN, ANN.id, locked) == b"text"
    assert keys.unlock_from(BEN, ANN.id, flipped(locked)) is None
    for reader, sender in (CAT, ANN), (BEN, CAT), (ANN, BEN):
        assert keys.unlock_from(reader, sender.id, locked) is None


def test_one_time_keys_agree_and_refuse_a_degenerate_one():
    random = Random(0).randbytes
    first, second, third = (OneTimeKey(random) for _ in range(3))
    assert first.exchange(second.public) == second.exchange(first.public)
    assert first.exchange(second.public) != first.exchange(third.public)
    with pytest.raises(ValueError, match="degenerate"):
        first.exchange(bytes(32))


def test_only_a_one_time_keys_owner_opens_what_is_sealed_to_it():
    random = Random(0).randbytes
    owner, other = OneTimeKey(random), OneTimeKey(random)
    sealed = keys.seal(owner.public, b"text")
    assert (owner.unseal(sealed), other.unseal(sealed)) == (b"text", None)
    with pytest.raises(ValueError, match="degenerate"):
        keys.seal(bytes(32), b"text")
