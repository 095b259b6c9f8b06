"""Promise 4: the census names an app only when 3 report it, and reports carry no sender."""

from itertools import pairwise

import pytest
import trio
from msgspec.structs import replace
from promises.scene import APPS, CHESS, DIARY, MAPS, NOTES, OTHERS, RADIO

from peer.group.state import State
from protocol import limits, tally
from protocol.census import SEALED_BYTES
from protocol.documents import Confirmation, Plan
from protocol.messages import (
    Batch,
    Checksum,
    Confirm,
    Decline,
    Pile,
    Proceed,
    Propose,
    Reason,
)
from sharing import keys, reports
from sharing.keys import OneTimeKey


def pieces(messages):
    data = b"".join(message.reports for message in messages)
    return [data[start : start + SEALED_BYTES] for start in range(0, len(data), SEALED_BYTES)]


async def proceed(group, round, to=OTHERS):
    for name in to:
        await group.send("ann", name, Proceed(round.hash))


async def census(group, holders=OTHERS):
    """Ann as a modified tallier: all the reports that she can unseal, in the pile's order."""
    key = OneTimeKey()
    round = group.round(holders=holders, sealing_key=key.public)
    group.forget()
    await group.propose(round.signed, holders)
    await proceed(group, round, holders)
    return [key.unseal(sealed) for sealed in pieces(group.heard("ann", Pile))]


def refusals(group, name):
    return [decline.reason for decline in group.heard("ann", Decline, name)]


def catalogued(group, name="ann"):
    catalogue = group.node(name).group.catalogue
    return set(catalogue.apps) if catalogue else set()


async def test_an_app_of_two_members_stays_unnamed_even_if_the_tallier_has_it_too(
    autojump_clock, new_group
):
    new_group.cluster.set_usage("ann", {DIARY: 1})
    yeses = [name for name in OTHERS if new_group.cluster.devices[name].answers([DIARY])[0]]
    assert {"cat", "eve"} <= set(yeses)
    await new_group.ask()
    assert catalogued(new_group) == catalogued(new_group, "gus") == {MAPS, CHESS, RADIO}
    for name in new_group.cluster.online:
        assert not any(DIARY.encode() in frame for _, frame in new_group.tap(name).transcript)


async def test_the_tallier_gets_no_share_and_no_batch(autojump_clock, new_group):
    pile = await census(new_group)
    assert {type(message) for message in new_group.heard("ann")} == {Confirm, Checksum, Pile}
    assert set(reports.recover(pile)) == {app.encode() for app in (MAPS, CHESS, RADIO)}
    assert b"org.example" not in b"".join(pile)


async def test_the_dealer_sees_full_batches_of_reports_that_it_cannot_tell_apart(
    autojump_clock, new_group
):
    new_group.cluster.set_usage("cat", {})
    new_group.cluster.set_usage("dan", {f"app{number}": 1 for number in range(300)})
    pile = await census(new_group)
    batches = new_group.heard("ben", Batch)
    assert [len(pieces([batch])) for batch in batches] == [128] * (len(OTHERS) - 1)
    seen = b"".join(batch.reports for batch in batches)
    assert not any(report[40:56] in seen for report in pile)
    assert len({sealed[:32] for sealed in pieces(batches)}) == len(pieces(batches))


async def test_the_pile_keeps_no_trace_of_the_batches(autojump_clock, new_group):
    await census(new_group)
    owners = {s: name for name in OTHERS for s in pieces(new_group.heard("ben", Batch, name))}
    order = [owners.get(sealed, "ben") for sealed in pieces(new_group.heard("ann", Pile))]
    assert len(order) == 128 * len(OTHERS)
    assert sum(a == b for a, b in pairwise(order)) < len(order) / 3


async def test_two_censuses_share_no_tag(autojump_clock, new_group):
    first, second = [{report[40:56] for report in await census(new_group)} for _ in range(2)]
    assert first
    assert first.isdisjoint(second)


async def test_a_tallier_cannot_get_a_pile_of_fewer_than_all_holders(autojump_clock, new_group):
    round = new_group.round()
    await new_group.propose(round.signed)
    await proceed(new_group, round, OTHERS[:-1])
    filler = Batch(round.hash, bytes(128 * SEALED_BYTES))
    await new_group.send("ann", "ben", filler)
    await new_group.send("cat", "ben", filler)
    await new_group.send("gus", "ben", replace(filler, reports=b""))
    await trio.sleep(3600)
    assert len(new_group.heard("ann", Checksum)) == len(OTHERS) - 1
    assert not new_group.heard("ann", Pile)


async def test_a_member_reports_once_and_only_at_the_talliers_word(autojump_clock, new_group):
    round = new_group.round()
    await new_group.propose(round.signed)
    await new_group.send("gus", "ben", Proceed(round.hash))
    assert not new_group.said("ben", Checksum)
    await proceed(new_group, round, ["ben", "ben", "cat", "cat"])
    assert len(new_group.said("ben", Checksum)) == len(new_group.said("cat", Batch)) == 1


@pytest.mark.parametrize("trick", ["other reports", "copies", "noise"])
async def test_a_dealer_who_drops_a_batch_gets_no_catalogue_signed(
    autojump_clock, new_group, trick
):
    def without_cats(pile):
        plan = new_group.heard("ben", Propose)[-1].plan
        sealing_key = plan.peek(Plan).sealing_key
        dropped = set(pieces(new_group.heard("ben", Batch, "cat")))
        kept = [sealed for sealed in pieces([pile]) if sealed not in dropped]
        fillers = {
            "other reports": keys.seal(sealing_key, reports.padding()),
            "copies": kept[0],
            "noise": bytes(SEALED_BYTES),
        }
        return replace(pile, reports=b"".join(kept + [fillers[trick]] * len(dropped)))

    new_group.meddle("ben", Pile, without_cats)
    await new_group.try_to_ask()
    last = new_group.heard("ann", Pile)[-1].exchange
    spoiled = {pile.exchange for pile in new_group.heard("ann", Pile, "ben")}
    assert spoiled
    assert not catalogued(new_group) or last not in spoiled


async def test_nobody_is_told_to_report_until_all_hashes_agree(autojump_clock, new_group):
    def differing(confirm):
        signed = new_group.resigned(
            "cat", confirm.confirmation, Confirmation, fingerprint=bytes(32)
        )
        return replace(confirm, confirmation=signed)

    new_group.meddle("cat", Confirm, differing)
    await new_group.try_to_ask()
    assert new_group.heard("cat", Propose)
    assert not new_group.heard("cat", Proceed)


async def test_the_daily_limit_is_on_disk_before_a_batch_leaves(
    autojump_clock, new_group, tmp_path
):
    node = new_group.node("cat")
    state = node.state
    State.__init__(state, state.identity, state.group, state.notes, tmp_path)
    state.save()
    allowed = []

    def restart_would_allow(batch):
        allowed.append(State.load(tmp_path).may_report(node.around.clock()))
        return batch

    new_group.meddle("cat", Batch, restart_would_allow)
    for _ in range(4):
        await census(new_group, OTHERS[:4])
    assert allowed == [True, True, False]
    assert refusals(new_group, "cat") == [Reason.REPORTED]
    assert not new_group.said("cat", Confirm)
    new_group.cluster.advance(hours=24.1)
    assert await census(new_group, OTHERS[:4])


async def test_censuses_agreed_to_at_once_do_not_pass_the_limit(autojump_clock, new_group):
    round, cat = new_group.round(), new_group.node("cat")
    await new_group.propose(round.signed)
    for _ in range(limits.CENSUSES_A_DAY):  # for other talliers, meanwhile
        cat.state.count_report(cat.around.clock())
    await proceed(new_group, round, ["cat"])
    assert refusals(new_group, "cat") == [Reason.REPORTED]
    assert not new_group.said("cat", (Batch, Checksum))


async def test_a_member_who_cannot_count_a_report_sends_none(autojump_clock, new_group, tmp_path):
    state, round = new_group.node("cat").state, new_group.round()
    await new_group.propose(round.signed)
    (tmp_path / "file").touch()
    State.__init__(state, state.identity, state.group, state.notes, tmp_path / "file")
    await proceed(new_group, round, ["cat"])
    assert refusals(new_group, "cat") == [Reason.BROKEN]
    assert not new_group.said("cat", (Batch, Checksum))


async def test_decoys_outlive_the_catalogue_that_a_tallier_replaces(autojump_clock, group):
    """Or a tallier would drop an app from the catalogue, and then count its true users."""
    apps = [f"org.example.app{number:03}" for number in range(200)]
    device = group.cluster.devices["cat"]
    decoy = next(app for app, yes in zip(apps, device.answers(apps), strict=True) if yes)
    for name in ("dan", "eve"):
        group.cluster.set_usage(name, {decoy: 1})
    group.publish([decoy])
    group.publish(APPS)
    holders = OTHERS[:4]
    assert decoy.encode() in reports.recover(await census(group, holders))
    group.cluster.advance(hours=31 * 24)
    assert decoy.encode() not in reports.recover(await census(group, holders))


def test_the_apps_cut_from_a_long_report_are_not_the_least_trusted():
    apps = [f"app{number}" for number in range(400)]
    trust = {app: 1.0 if number % 2 else 0.99 for number, app in enumerate(apps)}
    kept = tally.reported(bytes(32), trust, [])
    assert len(kept) == 128
    assert 40 < sum(trust[app] == 1 for app in kept) < 88


async def test_an_empty_census_keeps_the_old_catalogue(autojump_clock, group):
    old = group.node("ann").group.signed_catalogue
    for name in OTHERS:
        group.cluster.set_usage(name, {f"only.{name}": 1})
    group.cluster.advance(hours=13)
    await group.ask()
    assert group.heard("ann", Pile)
    assert group.node("ann").group.signed_catalogue == old


@pytest.mark.parametrize(("before", "kept"), [(len(OTHERS), False), (len(OTHERS) + 1, True)])
async def test_a_census_with_fewer_reporters_only_adds(autojump_clock, new_group, before, kept):
    new_group.publish([NOTES], reporters=before)
    new_group.cluster.advance(hours=13)
    await new_group.ask()
    assert MAPS in catalogued(new_group)
    assert (NOTES in catalogued(new_group)) == kept
