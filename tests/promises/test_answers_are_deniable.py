"""Promise 5: scoring reveals at most members' answers, whatever the requester and the edge do."""

import pytest
import trio
from msgspec.structs import replace
from promises.scene import APPS, OTHERS, USAGE, ciphertexts, scene

from peer.recommending import ranking
from protocol import wire
from protocol.messages import Collect, Decline, Order, Product, Reason, Upload
from protocol.scoring import similarity
from protocol.scoring.documents import Request
from protocol.scoring.layouts import Scoring
from sharing import paillier
from sharing.paillier import OutOfRange
from simulation.harness.cluster import EDGE

MANY = [f"org.example.app{number}" for number in range(40)]


def collude(group, change):
    """Ann and the edge show Cat another request than the rest."""

    def shown(collect):
        changes = change(collect.request.peek(Request))
        return replace(collect, request=group.resigned("ann", collect.request, Request, **changes))

    group.meddle(EDGE, Collect, shown, to="cat")


async def test_the_requester_decrypts_exactly_the_sums_of_the_answers_each_time(autojump_clock):
    """In between, one member restarts and another gives up its apps."""
    usage = {name: dict.fromkeys(MANY[number % 3 :: 2], 1) for number, name in enumerate(USAGE)}
    async with scene(usage) as group:
        await group.ask()
        catalogue, rows = group.state("ann").count.catalogue, list(map(group.answers, OTHERS))
        await group.cluster.restart("cat")
        group.cluster.set_usage("dan", {})
        await group.ask()

        votes = [group.state(name).notes.votes.yeses for name in OTHERS]
        assert rows != [[position in yeses for position in catalogue] for yeses in votes]
        query = ranking.query(dict.fromkeys(map(group.at, usage["ann"]), 1), catalogue)
        key, layout = await group.cluster.requester("ann").key(), Scoring(len(query), len(rows))
        sums = [layout.read(key, ciphertexts(p.ciphertexts)) for p in group.heard("ann", Product)]
        assert sums == [similarity.sums_in_the_clear(query, rows)] * 2


async def test_a_member_who_cannot_store_its_answers_gives_none(autojump_clock, group, monkeypatch):
    def full(**_):
        raise OSError("No space left on device")

    monkeypatch.setattr(group.state("cat"), "note", full)
    assert (await group.ask()).cohort == len(USAGE) - 1
    assert [decline.reason for decline in group.said("cat", Decline)] == [Reason.BROKEN]
    assert not group.said("cat", Upload)


async def test_a_requester_who_runs_the_edge_cannot_decrypt_one_upload(autojump_clock, group):
    await group.ask()
    key = await group.cluster.requester("ann").key()
    assert len(group.heard(EDGE, Upload)) == 1 + len(OTHERS)
    for upload in group.heard(EDGE, Upload):
        for ciphertext in ciphertexts(upload.ciphertexts):
            with pytest.raises(OutOfRange):
                key.decrypt_all([ciphertext])


async def test_members_who_are_shown_different_queries_make_garbage(autojump_clock, group):
    """A query of zeros for all but one member would otherwise single that member out."""
    key = await group.cluster.requester("ann").key()
    apps = len(group.state("ann").count.catalogue)
    other = Scoring(apps, len(OTHERS)).encrypt(key, [1] * apps)
    collude(group, lambda _: {"question": other})
    assert (await group.ask()).cohort == 0
    assert group.heard(EDGE, Upload, "cat")


def with_entry(request, place, entry):
    query = ciphertexts(request.question)
    query[place] = query[place] * entry % int.from_bytes(request.modulus) ** 2
    return {"question": paillier.to_bytes(query)}


@pytest.mark.parametrize("uses", [APPS, []], ids=["all apps", "no app"])
@pytest.mark.parametrize("trick", ["short key", "first entry", "last entry", "size", "step"])
async def test_a_crafted_request_is_refused_whatever_the_answers(
    autojump_clock, new_group, trick, uses
):
    group = new_group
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
