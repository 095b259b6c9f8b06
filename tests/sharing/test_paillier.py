import random

import gmpy2
import pytest
from conftest import paillier_key
from hypothesis import example, given, settings
from hypothesis import strategies as st

from protocol.scoring import similarity
from protocol.scoring.layouts import Scoring
from sharing import masks, paillier
from sharing.paillier import PLAINTEXT_BITS, OutOfRange, PublicKey

LARGEST = 2**PLAINTEXT_BITS - 1
MOST = similarity.QUERY_BOUND


@pytest.fixture
def key():
    return paillier_key(0)


def by_phe(key, ciphertext):
    """Plain phe works mod N. The result is signed, like ours."""
    n = key.phe.public_key.n
    return (key.phe.raw_decrypt(int(ciphertext)) + n // 2) % n - n // 2


def masked(key, uploads, context=b"request"):
    def secret(a, b):
        return f"{min(a, b)} and {max(a, b)}".encode()

    ring = [masks.neighbours(place, len(uploads)) for place in range(len(uploads))]
    return [
        masks.masked(key.public, own, place, {n: secret(place, n) for n in ring[place]}, context)
        for place, own in enumerate(uploads)
    ]


def multiplied(key, uploads):
    return [key.public.product(column) for column in zip(*uploads, strict=True)]


@settings(max_examples=15)
@given(plaintext=st.integers(-LARGEST, LARGEST))
@example(plaintext=LARGEST)
@example(plaintext=-LARGEST)
def test_plain_phe_decrypts_what_we_encrypt(key, plaintext):
    ciphertext = key.encrypt(plaintext)
    assert by_phe(key, ciphertext) == plaintext
    assert key.decrypt_all([ciphertext]) == [plaintext]


@settings(max_examples=15)
@given(plaintext=st.integers(-(2**3200), 2**3200), bits=st.integers(0, 50))
def test_the_short_cuts_equal_the_textbook_arithmetic(key, plaintext, bits):
    ciphertext, n = key.encrypt(7), key.public.n
    assert key.public.plus(ciphertext, plaintext) == ciphertext * (1 + plaintext * n) % n**2
    assert key.public.shifted(ciphertext, bits) == pow(ciphertext, 2**bits, n**2)


def test_we_decrypt_what_plain_phe_encrypts(key):
    assert key.phe.public_key.n.bit_length() == 3072
    assert key.decrypt_all([key.phe.public_key.raw_encrypt(12345)]) == [12345]


def test_noise_is_fresh_and_of_either_character_mod_each_prime(key):
    """Noise from a subgroup would give every ciphertext the same symbol."""
    zeros = [key.encrypt(0) for _ in range(100)]
    assert len(set(zeros)) == len(zeros)
    symbols = {(gmpy2.legendre(c, key.phe.p), gmpy2.legendre(c, key.phe.q)) for c in zeros}
    assert len(symbols) == 4


def test_decryption_refuses_what_would_give_a_prime_away(key):
    for plaintext in (LARGEST + 1, -LARGEST - 1, key.public.n // 3):
        with pytest.raises(OutOfRange):
            key.decrypt_all([key.encrypt(1), key.encrypt(plaintext)])


@pytest.mark.parametrize("bits", [2048, 3071, 3073])
def test_a_key_of_another_length_is_refused(bits):
    with pytest.raises(ValueError, match="3072"):
        PublicKey((2**bits - 1).to_bytes(385))


@given(st.integers(3, 1000))
@settings(max_examples=30)
def test_neighbours_are_mutual_and_as_many_as_promised(cohort):
    ring = [masks.neighbours(place, cohort) for place in range(cohort)]
    for place, near in enumerate(ring):
        assert len(set(near) - {place}) == len(near) >= min(cohort - 1, 8)
        assert all(place in ring[other] for other in near)


@pytest.mark.parametrize("cohort", [3, 4, 9, 10, 40])
def test_masks_cancel_over_the_whole_cohort_and_no_less(key, cohort):
    one = key.public.unhidden(0)
    uploads = masked(key, [[one, one]] * cohort)
    assert multiplied(key, uploads) == [one, one]
    assert len({mask for upload in uploads for mask in upload}) == 2 * cohort
    for count in range(1, cohort):
        assert one not in multiplied(key, uploads[:count])


def test_a_mask_hides_both_the_noise_and_the_plaintext(key):
    """Mod N only the noise shows. A mask no longer than N would leave the rest to be guessed."""
    [mask], _ = masked(key, [[key.public.unhidden(0)]] * 2)
    assert mask % key.public.n != 1
    assert mask.bit_length() > 6000


def test_masks_of_another_request_do_not_cancel(key):
    ones = [[key.public.unhidden(0)]] * 4
    mixed = [*masked(key, ones)[:3], masked(key, ones, b"another")[3]]
    with pytest.raises(OutOfRange):
        key.decrypt_all(multiplied(key, mixed))


@st.composite
def requests(draw):
    apps = draw(st.integers(1, 40))
    query = draw(st.lists(st.integers(0, MOST), min_size=apps, max_size=apps))
    row = st.lists(st.booleans(), min_size=apps, max_size=apps)
    return query, draw(st.lists(row, min_size=2, max_size=5))


@settings(max_examples=12)
@given(asked=requests())
@example(asked=([MOST], [[True], [False]]))
@example(asked=([MOST, 0, 1], [[False] * 3] * 3))
def test_the_encrypted_sums_equal_those_in_the_clear(key, asked):
    query, rows = asked
    layout = Scoring(len(query), len(rows))
    encrypted = layout.encrypt(key, query)
    uploads = [layout.contribute(key.public, encrypted, row) for row in rows]
    zeros = [key.encrypt(0) for _ in range(layout.ciphertexts)]
    product = multiplied(key, masked(key, [zeros, *uploads]))
    assert layout.read(key, product) == similarity.sums_in_the_clear(query, rows)
    assert [by_phe(key, c) for c in product] == key.decrypt_all(product)


def test_plain_phe_decrypts_the_query(key):
    data = Scoring(5, 3).encrypt(key, [3, 0, 3, 1, 2])
    query = paillier.from_bytes(data, len(data) // paillier.CIPHERTEXT_BYTES)
    assert [by_phe(key, c) for c in query] == key.decrypt_all(query)


@pytest.mark.parametrize(("apps", "members"), [(256, 999), (255, 2)])
@pytest.mark.parametrize("used", [[1], [0, 1], [1, 0], random.Random(0).choices([0, 1], k=256)])
def test_the_largest_sums_of_the_largest_catalogue_are_exact(key, apps, members, used):
    """A product of equal uploads is a power, so one member can stand for all."""
    query, row = [MOST * yes for yes in (used * apps)[:apps]], [True] * apps
    layout = Scoring(apps, members)
    upload = layout.contribute(key.public, layout.encrypt(key, query), row)
    product = [pow(ciphertext, members, key.public.n**2) for ciphertext in upload]
    assert layout.read(key, product) == similarity.sums_in_the_clear(query, [row] * members)
