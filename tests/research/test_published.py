import math
from random import Random

import msgspec
import pytest

import simulation
from ppmars.errors import Failure
from simulation import datasets, published
from simulation.published import arithmetic, formula, parties

SCHEMES = ["published-s", "published-c"]
USAGE = {
    "ann": {"a": 50, "b": 3},
    "ben": {"a": 2, "c": 40},
    "cat": {"b": 90, "c": 7, "d\n<é>": 20},
    "dan": {"a": 9, "b": 1, "e": 300},
}


def in_floats(usage, requester):
    """Formulas 3 and 7, written apart from the code under test."""
    t = {
        user: {app: math.log(1 + n) / math.log(1 + max(own.values())) for app, n in own.items()}
        for user, own in usage.items()
    }
    own = t.pop(requester)
    rel = {j: sum(abs(own[app] - t[j][app]) for app in own if app in t[j]) for j in t}
    return {
        app: sum(rel[j] * t[j].get(app, 0) for j in t)
        / sum(rel.values())
        * (1 - math.exp(-(sum(app in t[j] for j in t) ** 2) / 18))
        for app in {app for j in t for app in t[j]} - own.keys()
    }


def script(protocol, steps, usage=USAGE, transport="memory"):
    async def main():
        async with simulation.open_scheme(usage, protocol, transport=transport, key_bits=512) as s:
            return await steps(s)

    return simulation.run(main, transport)


async def ranked(scheme, name="ann"):
    return scheme.ranked(name, await scheme.ask(name))


def period(usage):
    return {user: formula.behaviours(amounts) for user, amounts in usage.items()}


@pytest.mark.parametrize("seed", range(3))
def test_the_formula_is_right_up_to_rounding(seed):
    usage = datasets.generate(30, seed)
    listed = formula.recommend(usage, "member1")
    assert dict(listed) == pytest.approx(in_floats(usage, "member1"), abs=2e-4)
    assert [score for _, score in listed] == sorted(dict(listed).values(), reverse=True)


def test_with_no_correlation_all_count_alike():
    usage = {"ann": {"a": 1}, "ben": {"b": 1, "c": 1}, "cat": {"c": 1}}
    expected = [("c", 1 - math.exp(-4 / 18)), ("b", (1 - math.exp(-1 / 18)) / 2)]
    assert formula.recommend(usage, "ann") == expected
    assert script("published-s", ranked, usage) == expected
    assert formula.recommend({"ann": {"a": 1}}, "ann") == []


@pytest.mark.parametrize("protocol", SCHEMES)
@pytest.mark.parametrize("transport", ["memory", "libp2p"])
def test_every_transport_gives_the_formula_exactly(protocol, transport):
    usage = datasets.generate(6, 2)
    listed = script(protocol, lambda scheme: ranked(scheme, "member3"), usage, transport)
    assert listed == published.recommend(usage, "member3", protocol, "clear") != []


def test_one_call_at_the_full_key_length():
    outcome = simulation.recommend(USAGE, "ann", "published-c", "memory")
    assert outcome.apps == [app for app, _ in formula.recommend(USAGE, "ann")]


def test_a_message_may_span_frames(monkeypatch):
    monkeypatch.setattr(parties, "_PIECE", 50)
    assert script("published-s", ranked) == formula.recommend(USAGE, "ann")


@pytest.mark.parametrize(("protocol", "cohort"), [("published-s", 3), ("published-c", 4)])
def test_only_the_cloud_scheme_counts_offline_members(protocol, cohort):
    async def steps(scheme):
        await scheme.drop("dan")
        await scheme.next_period()
        return await scheme.recommend("ann")

    outcome = script(protocol, steps)
    assert (outcome.cohort, "e" in outcome.apps) == (cohort, cohort == 4)


def test_the_cloud_scheme_pools_periods_under_different_masks():
    async def steps(scheme):
        scheme.corrupt("ben", inflate=["junk"], deflate=["c"])
        await scheme.next_period()
        assert scheme.mask("ann", 0) != scheme.mask("ann", 1) == scheme.mask("ben", 1)
        return await ranked(scheme)

    later = period(USAGE | {"ben": {"a": 2, "junk": 40}})
    assert script("published-c", steps) == formula.pooled([period(USAGE), later], "ann")


def test_the_social_scheme_shares_a_fresh_secret_for_each_request():
    async def steps(scheme):
        masks = []
        for _ in range(2):
            await scheme.ask("ann")
            masks.append({scheme.mask(member, 0) for member in USAGE})
        return masks

    first, second = script("published-s", steps)
    assert len(first) == len(second) == 1
    assert first != second


def test_a_borrowed_registration_is_refused():
    async def steps(scheme):
        scheme.registrations["ann"] = msgspec.structs.replace(scheme.registrations["ben"])
        await scheme.ask("ann")

    with pytest.raises(Failure, match="does not know ann"):
        script("published-c", steps)


def test_algorithm_1_gives_the_weighted_sums():
    key, rng = arithmetic.paillier_key(512), Random(1)
    uploads = {j: {"app": [rng.randrange(1000) for _ in range(3)]} for j in "xy"}
    masked = {j: arithmetic.masked(own, 2**255 + 1) for j, own in uploads.items()}
    weights = arithmetic.encrypt(key.public_key, {"x": 2, "y": 5})
    output = arithmetic.algorithm_1(key.public_key, weights, masked)
    sums = [2 * x + 5 * y for x, y in zip(uploads["x"]["app"], uploads["y"]["app"], strict=True)]
    assert arithmetic.decrypt(key, output, 2**255 + 1) == (7, {"app": sums})


def test_the_baseline_runs_algorithm_1_at_the_products_key_length(monkeypatch):
    seen, real = [], arithmetic.algorithm_1

    def watched(key, weights, uploads):
        seen.append((key.n.bit_length(), set(weights)))
        return real(key, weights, uploads)

    monkeypatch.setattr(arithmetic, "algorithm_1", watched)
    assert published.baseline_cpu(USAGE, "ann") > 0
    assert seen == [(3072, {"ben", "cat", "dan"})]
