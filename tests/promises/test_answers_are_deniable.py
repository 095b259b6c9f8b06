"""Promise 3: scoring reveals at most members' answers, which are randomised and never change."""

import math

import pytest
import trio
from msgspec.structs import replace
from peer.node.device import Device
from promises.scene import APPS, MAPS, OTHERS
from protocol.documents import Request

from peer.recommending import ranking
from peer.usage.profile import Profile
from ppmars.errors import Failure
from protocol import similarity, wire
from protocol.messages import Collect, Order, Product, Upload
from protocol.scoring.layouts import Scoring
from sharing import paillier
from sharing.paillier import CIPHERTEXT_BYTES, OutOfRange
from simulation.harness.cluster import EDGE

F = 1 / (1 + math.exp(3))
MANY = [f"org.example.app{number:05}" for number in range(20_000)]


def device(trust, permissions=None, key=bytes(32)):
    return Device(key, lambda: Profile(trust, frozenset(trust), permissions or {}))


def ciphertexts(message):
    return paillier.from_bytes(message.ciphertexts, len(message.ciphertexts) // CIPHERTEXT_BYTES)


def collude(group, change):
    """Ann and the edge show Cat another request than the rest."""

    def shown(collect):
        changes = change(collect.request.peek(Request))
        return replace(collect, request=group.resigned("ann", collect.request, Request, **changes))

    group.meddle(EDGE, Collect, shown, to="cat")


@pytest.mark.parametrize("trust", [0, 0.3, 1])
def test_the_chance_of_a_yes_is_that_of_epsilon_3(trust):
    share = sum(device(dict.fromkeys(MANY, trust)).answers(MANY)) / len(MANY)
    chance = F + (1 - 2 * F) * trust
    assert share == pytest.approx(chance, abs=4 * math.sqrt(chance * (1 - chance) / len(MANY)))


def test_an_answer_depends_on_the_device_key_and_not_on_what_else_is_asked():
    apps = MANY[:500]
    own = device(dict.fromkeys(apps, 0.5))
    assert own.answers(apps) == [own.answers([app])[0] for app in apps]
    assert own.answers(apps) != device(own.profile().trust, key=b"\1" * 32).answers(apps)


def test_answers_outlive_a_restart_and_differ_between_devices(tmp_path):
    first, again, other = (Device.at(tmp_path / home).answers(MANY[:2000]) for home in "aab")
    assert first == again != other


async def test_the_requester_decrypts_exactly_the_sums_of_the_answers_each_time(
    autojump_clock, group
):
    apps = MANY[:60]
    group.publish(apps)
    for number, name in enumerate(["ann", *OTHERS]):
        group.cluster.set_usage(name, dict.fromkeys(apps[number % 3 :: 2], 1))
    devices = [group.cluster.devices[name] for name in OTHERS]
    rows = [each.answers(apps) for each in devices]
    assert rows != [[app in each.profile().trust for app in apps] for each in devices]
    query = ranking.query(group.cluster.devices["ann"].profile().trust, apps)

    await group.ask()
    await group.cluster.restart("cat")
    await group.ask()
    key, layout = await group.cluster.requester("ann").key(), Scoring(len(apps), len(rows))
    sums = [layout.read(key, ciphertexts(product)) for product in group.heard("ann", Product)]
    assert sums == [similarity.sums_in_the_clear(query, rows)] * 2


async def test_a_requester_who_runs_the_edge_cannot_decrypt_one_upload(autojump_clock, group):
    await group.ask()
    key = await group.cluster.requester("ann").key()
    assert len(group.heard(EDGE, Upload)) == 1 + len(OTHERS)
    for upload in group.heard(EDGE, Upload):
        for ciphertext in ciphertexts(upload):
            with pytest.raises(OutOfRange):
                key.decrypt_all([ciphertext])


async def test_members_who_are_shown_different_queries_make_garbage(autojump_clock, group):
    """A query of zeros for all but one member would otherwise single that member out."""
    key = await group.cluster.requester("ann").key()
    other = Scoring(len(APPS), len(OTHERS)).encrypt(key, [1] * len(APPS))
    collude(group, lambda _: {"question": other})
    with pytest.raises(Failure, match="failed their check"):
        await group.ask()
    assert group.heard(EDGE, Upload, "cat")


def with_entry(request, place, entry):
    query = paillier.from_bytes(request.question, len(request.question) // CIPHERTEXT_BYTES)
    query[place] = query[place] * entry % int.from_bytes(request.modulus) ** 2
    return {"question": paillier.to_bytes(query)}


@pytest.mark.parametrize("uses", [APPS, []], ids=["all apps", "no app"])
@pytest.mark.parametrize("trick", ["short key", "first entry", "last entry", "size", "step"])
async def test_a_crafted_request_is_refused_whatever_the_answers(
    autojump_clock, group, trick, uses
):
    p = (await group.cluster.requester("ann").key()).phe.p
    tricks = {
        "short key": lambda _: {"modulus": p.to_bytes(384)},
        "first entry": lambda request: with_entry(request, 0, p),
        "last entry": lambda request: with_entry(request, -1, p),
        "size": lambda request: {"ciphertexts": request.ciphertexts + 1},
        "step": lambda _: {"step": 1},
    }
    group.cluster.set_usage("cat", dict.fromkeys(uses, 1))
    collude(group, tricks[trick])
    await group.ask()
    assert len(group.heard(EDGE, Order)) == 2
    assert not group.heard(EDGE, Upload, "cat")


async def test_a_one_time_key_serves_one_upload(autojump_clock, group):
    await group.ask()
    collect = group.heard("cat", Collect)[0]
    second = replace(collect, request=group.resigned("ann", collect.request, Request, step=1))
    group.tap(EDGE).send(group.id("cat"), wire.encode(second))
    await trio.sleep(1)
    assert len(group.heard(EDGE, Upload, "cat")) == 1


def user_and_decoy_report_alike(group):
    keys = (bytes([number]) * 32 for number in range(256))
    key = next(key for key in keys if device({}, key=key).answers([MAPS]) == [True])
    user, decoy = device({MAPS: 1}, {MAPS: frozenset({"CAMERA"})}, key), device({}, key=key)
    cat = group.node("cat")
    seen = cat.state.seen(cat.around.clock())
    return user.reports(seen) == decoy.reports(seen)


async def test_a_catalogue_that_forgets_permissions_does_not_tell_users_from_decoys(
    autojump_clock, group
):
    group.publish([MAPS], permissions=(bytes(16),))
    group.publish([MAPS])
    assert user_and_decoy_report_alike(group)


async def test_permissions_are_reported_until_a_catalogue_has_them(autojump_clock, group):
    """Only a true user can report them: this is a known limit of docs/security.md."""
    assert not user_and_decoy_report_alike(group)
    group.publish([MAPS], permissions=(bytes(16),))
    assert user_and_decoy_report_alike(group)
