"""Promise 2: nobody else reads a query or its result, and nothing that follows depends on them."""

import pytest
import trio
from msgspec.structs import replace
from promises.scene import ALL, APPS, CHESS, DIARY, MAPS, OTHERS, RADIO, ciphertexts, scene

from peer.group import tips
from peer.recommending import permissions
from peer.usage.profile import Profile
from protocol import wire
from protocol.group.cards import Tip
from protocol.messages import Collect, Order, Product, Propose, Upload
from protocol.scoring.documents import Request, TrainingPlan
from sharing import paillier
from sharing.paillier import PLAINTEXT_BITS, PublicKey
from simulation.harness.cluster import EDGE


def record(group):
    """From now on: the recipient, kind and size of all that Ann sends, and when products came."""
    sent, names = [], {group.id(name): name for name in group.cluster.online}

    def note(recipient, message):
        after = len(group.heard("ann", Product))
        sent.append((after, names[recipient], type(message).__name__, len(wire.encode(message))))
        return message

    group.forget()
    group.tap("ann").meddle = note
    return sent


def requests(group):
    return [order.request.peek(Request) for order in group.heard(EDGE, Order)]


def spoil(group, cheat, extra):
    """It multiplies `extra(key, request)` into its uploads."""

    def spoiled(upload):
        request = group.heard(cheat, Collect)[-1].request.peek(Request)
        key, (first, *rest) = PublicKey(request.modulus), ciphertexts(upload.ciphertexts)
        first = key.product([first, extra(key, request)])
        return replace(upload, ciphertexts=paillier.to_bytes([first, *rest]))

    group.meddle(cheat, Upload, spoiled)


async def conduct(group, model):
    """Two requests and the hour after each: how they ended, and all that others could tell."""
    cohorts, seen = [], []
    for _ in range(2):
        sent, began = record(group), trio.current_time()
        cohorts.append((await group.ask(model=model)).cohort)
        took = round(trio.current_time() - began, 1)
        await trio.sleep(3600)
        links = [name for name in [*OTHERS, EDGE] if group.tap("ann").linked(group.id(name))]
        # Standing picks the next dealer.
        seen.append((sorted(sent), took, links, [group.trust(name) for name in OTHERS]))
    return cohorts, seen


async def test_no_two_entries_of_a_query_look_alike(autojump_clock, group):
    group.cluster.set_usage("ann", dict.fromkeys(APPS, 1))
    await group.ask()
    await group.ask()
    n = int.from_bytes(requests(group)[0].modulus)
    data = b"".join(request.question for request in requests(group))
    noise = [c % n for c in ciphertexts(data)]
    assert n.bit_length() == 3072
    assert len({1, *noise}) == len(noise) + 1 > 2


async def test_what_the_requester_sends_has_one_shape_whatever_it_uses(autojump_clock, group):
    await group.ask()  # opens the links
    shapes, results = [], []
    for apps in ([MAPS], [CHESS, DIARY, RADIO], ["org.example.uncatalogued"]):
        group.cluster.set_usage("ann", dict.fromkeys(apps, 1))
        sent = record(group)
        results.append(tuple((await group.ask()).apps))
        shapes.append(sorted(sent))
    assert len(set(results)) == 3
    assert shapes[0] == shapes[1] == shapes[2]


async def test_nothing_is_sent_once_the_product_is_in(autojump_clock, group):
    sent = record(group)
    await group.ask()
    await trio.sleep(3600)
    assert {after for after, *_ in sent} == {0}


async def test_a_check_that_fails_only_for_a_user_of_some_app_shows_nothing(autojump_clock):
    """Cat adds a huge multiple of one part of the query, which is zero unless Ann uses that app."""

    async def world(apps):
        async with scene() as group:
            await group.count()
            group.cluster.set_usage("ann", dict.fromkeys([*apps, "org.example.uncatalogued"], 1))
            pair = group.state("cat").count.catalogue.index(group.at(DIARY)) // 2

            def probe(key, request):
                return key.shifted(ciphertexts(request.question)[pair], PLAINTEXT_BITS + 1)

            spoil(group, "cat", probe)
            return await conduct(group, "similarity")

    (failed, user), (passed, other) = await world([DIARY]), await world([])
    assert (failed, passed) == ([0, 0], [len(ALL)] * 2)
    assert user == other


@pytest.mark.parametrize("step", [0, 2], ids=["first step", "last step"])
async def test_training_shows_nobody_whether_the_sums_passed(autojump_clock, step):
    async def world(added):
        async with scene() as group:
            await group.count()
            spoil(group, "cat", lambda key, request: key.unhidden(added * (request.step == step)))
            return await conduct(group, "poisson")

    (failed, spoiled), (passed, sound) = await world(2 << PLAINTEXT_BITS), await world(0)
    assert (failed, passed) == ([0, 0], [len(ALL)] * 2)
    assert spoiled == sound


async def test_after_a_failed_check_the_last_lifts_still_serve(autojump_clock, group):
    before = await group.ask()
    spoil(group, "cat", lambda key, _: key.unhidden(2 << PLAINTEXT_BITS))
    after = await group.ask()
    assert (before.cohort, after.cohort) == (len(ALL), 0)
    assert (after.apps, after.scores) == (before.apps, before.scores)
    assert after.result["scored_at"] == before.result["scored_at"] is not None


async def test_a_training_plan_holds_no_permission_that_the_requester_imported(
    autojump_clock, group
):
    """It knows them only of the apps that it has."""
    camera = frozenset({"android.permission.CAMERA"})
    tipped = permissions.packed(permissions.encode(camera))
    tips.give(group.state("ben"), Tip(CHESS, "", "", "", tipped, 0), group.cluster.now())
    await group.cluster.settle()
    own = Profile({MAPS: 1.0}, frozenset({MAPS}), {MAPS: camera})
    group.cluster.devices["ann"].profile = lambda: own
    await group.ask(model="poisson")
    public = group.heard("cat", Propose)[0].plan.peek(TrainingPlan).permissions
    known = zip(group.state("cat").count.catalogue, public, strict=True)
    assert {at: bits for at, bits in known if bits is not None} == {group.at(CHESS): tipped}


async def test_training_never_decrypts_under_the_key_of_a_query(autojump_clock, group):
    """Each model shows members what was decrypted, and the edge could slip in an old query."""
    await group.ask()
    await group.ask(model="poisson")
    scoring, *steps = requests(group)
    assert steps
    assert scoring.modulus not in {step.modulus for step in steps}


async def test_the_model_that_members_see_owes_nothing_to_the_requesters_apps(
    autojump_clock, group
):
    models = []
    for apps in ([MAPS], [CHESS, DIARY]):
        group.state("ann").note(trained=None)
        group.cluster.set_usage("ann", dict.fromkeys(apps, 1))
        await group.ask(model="poisson")
        models.append(group.state("ann").notes.trained.model)
    assert models[0] == models[1] is not None
