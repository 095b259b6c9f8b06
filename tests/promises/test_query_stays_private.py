"""Promise 2: the requester's query and result can be read by nobody else."""

import pytest
import trio
from msgspec.structs import replace
from promises.scene import APPS, CHESS, DIARY, MAPS, OTHERS, RADIO
from protocol.documents import Request

from ppmars.errors import Failure
from protocol import wire
from protocol.messages import Order, Product
from sharing import paillier
from simulation.harness.cluster import EDGE


def record(group):
    """From now on: the recipient, kind and size of all that Ann sends, and when products came."""
    sent = []

    def note(recipient, message):
        after = len(group.heard("ann", Product))
        sent.append((after, recipient, type(message).__name__, len(wire.encode(message))))
        return message

    group.forget()
    group.tap("ann").meddle = note
    return sent


def requests(group):
    return [order.request.peek(Request) for order in group.heard(EDGE, Order)]


def spoiled(product):
    return replace(product, ciphertexts=product.ciphertexts[::-1])


async def test_no_two_entries_of_a_query_look_alike(autojump_clock, group):
    group.cluster.set_usage("ann", dict.fromkeys(APPS, 1))
    await group.ask()
    await group.ask()
    n = int.from_bytes(requests(group)[0].modulus)
    data = b"".join(request.question for request in requests(group))
    noise = [c % n for c in paillier.from_bytes(data, len(data) // paillier.CIPHERTEXT_BYTES)]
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


async def test_a_failed_range_check_is_told_to_the_user_alone_and_never_retried(
    autojump_clock, group
):
    await group.ask("gus")
    trusted = {name: group.trust(name) for name in OTHERS}
    sent = record(group)
    group.meddle(EDGE, Product, spoiled)
    with pytest.raises(Failure, match="failed their check"):
        await group.ask()
    await trio.sleep(3600)
    assert {after for after, *_ in sent} == {0}
    assert group.tap("ann").linked(group.id(EDGE))
    # Trust picks the next dealer, so it must move just as it does when the check passes.
    assert all(group.trust(name) > trusted[name] for name in OTHERS)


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
        group.publish()
        group.cluster.set_usage("ann", dict.fromkeys(apps, 1))
        await group.ask(model="poisson")
        models.append(group.node("ann").state.notes.trained)
    assert models[0].catalogue != models[1].catalogue
    assert models[0].model == models[1].model
