import pytest
from hypothesis import given
from hypothesis import strategies as st

from sharing import reports, shamir

secret = st.binary(min_size=32, max_size=32)
text = st.binary(max_size=reports.TEXT_BYTES)
SECRET = bytes(32)


@given(secret, st.dictionaries(text, st.integers(1, 6), max_size=6), st.randoms())
def test_two_reports_never_open_a_text_and_three_always_do(secret, counts, random):
    pile = [reports.report(secret, text) for text, count in counts.items() for _ in range(count)]
    pile += [reports.padding() for _ in range(5)]
    random.shuffle(pile)
    assert {len(report) for report in pile} == {reports.REPORT_BYTES}
    assert reports.recover(pile) == {text: count for text, count in counts.items() if count >= 3}


@given(secret, text)
def test_a_tallier_cannot_make_two_reports_into_three(secret, text):
    """Neither a copy nor a further point on the line through them will do."""
    two = [reports.report(secret, text) for _ in range(2)]
    (x0, y0), (x1, y1) = ((int.from_bytes(r[:8]), int.from_bytes(r[8:40])) for r in two)
    on_the_line = (y0 + (y1 - y0) * (1 - x0) * pow(x1 - x0, -1, shamir.PRIME)) % shamir.PRIME
    assert not reports.recover([*two, two[0]])
    assert not reports.recover([*two, (1).to_bytes(8) + on_the_line.to_bytes(32) + two[0][40:]])


def test_a_guess_without_the_secret_matches_nothing():
    real = [reports.report(SECRET, b"org.example.diary") for _ in range(2)]
    guess = reports.report(b"\1" * 32, b"org.example.diary")
    assert not reports.recover([*real, guess])
    assert guess[40:56] != real[0][40:56]
    assert b"diary" not in b"".join(real)


@pytest.mark.parametrize("place", range(4))
def test_a_false_point_does_not_hide_a_text(place):
    pile = [reports.report(SECRET, b"app") for _ in range(3)]
    pile.insert(place, reports.padding()[:40] + pile[0][40:])
    assert list(reports.recover(pile)) == [b"app"]


def test_the_checksum_counts_padding_and_ignores_order():
    pile = [reports.report(SECRET, b"app"), reports.padding(), reports.padding()]
    assert reports.checksum(pile) == reports.checksum(pile[::-1]) != reports.checksum(pile[:-1])


def test_a_text_that_would_lengthen_its_report_is_refused():
    with pytest.raises(ValueError, match="at most"):
        reports.report(SECRET, bytes(reports.TEXT_BYTES + 1))
