"""Tips give permissions, and the Poisson model trains through masked sums."""

from dataclasses import replace

from groups import APPS, NAMES, SEED, USAGE, cluster

from peer.group import tips
from peer.recommending import permissions, results, training
from protocol.group.cards import Tip
from simulation.harness import clear

LOCATION = frozenset({"android.permission.ACCESS_FINE_LOCATION"})
CAMERA = frozenset({"android.permission.CAMERA"})


def imports(group, name, facts):
    device = group.devices[name]
    own = replace(device.profile(), permissions=facts)
    device.profile = lambda: own


def tip(group, name, app, asked):
    bits = permissions.packed(permissions.encode(asked))
    tips.give(group.states[name], Tip(app, "", "", "", bits, 0), group.now())


def shown(group, avoid=()):
    state, device = group.states["ann"], group.devices["ann"]
    result = results.present(state, device, state.count, "similarity", None, 20, avoid)
    return {each.app: each for each in result.recommendations}, result.avoided


async def test_permissions_travel_only_in_a_tip_and_unknown_is_not_none(autojump_clock):
    tracker, harmless, untold = APPS[7], APPS[8], APPS[10]
    async with cluster(9) as group:
        tip(group, "ben", tracker, LOCATION | CAMERA)
        tip(group, "cat", harmless, frozenset())
        for name in NAMES[1:]:
            imports(group, name, {untold: LOCATION})
        imports(group, "ann", {APPS[1]: CAMERA})
        await group.recommend("ann")
        listed, avoided = shown(group)
        assert set(listed[tracker].permissions) == {"location", "camera"}
        assert (listed[tracker].unfamiliar, listed[tracker].tipped_by) == (["location"], "ben")
        assert listed[harmless].permissions == []
        assert listed[untold].permissions is None
        assert avoided == 0

        kept, avoided = shown(group, avoid=["location"])
        assert list(kept) == [harmless]
        assert avoided == len(listed) - 1

        imports(group, "ann", {harmless: LOCATION})
        assert not shown(group, avoid=["location"])[0], "what we imported outranks a tip"


async def test_a_tip_reaches_a_member_who_was_away_and_can_be_taken_back(autojump_clock):
    async def heard():
        await group.syncer("ben").visit()
        await group.drop("ben")
        await group.restart("dan")
        await group.drop("dan")
        return [(author, each.app) for author, each in tips.given(group.states["dan"])]

    async with cluster(4) as group:
        for name in "ann", "cat", "dan":
            await group.drop(name)
        tip(group, "ben", "unlisted", CAMERA)
        assert await heard() == [("ben", "unlisted")]
        await group.restart("ben")
        tips.take_back(group.states["ben"], "unlisted", group.now())
        assert await heard() == []


async def test_training_through_masked_sums_equals_training_in_the_clear(autojump_clock):
    usage = {name: USAGE[name] for name in NAMES[:5]}
    twin = clear.ClearGroup(clear.directory_of(usage), SEED)
    twin.draw(usage)
    twin.tally()
    async with cluster(5) as group:
        tip(group, "ben", APPS[7], LOCATION)
        tip(group, "cat", APPS[2], CAMERA)
        await group.recommend("ann", model="poisson")
        trained = group.states["ann"].notes.trained
    bits, rows = permissions.unpacked(trained.permissions), twin.answers(NAMES[1:5]).values()
    assert sum(map(bool, bits)) == 2
    model = training.start(bits)
    for _ in range(training.STEPS):
        parts = [training.contribute(model, row, bits) for row in rows]
        model = training.step(model, [sum(c) for c in zip(*parts, strict=True)], 4, bits)
    assert trained.model == model


async def test_a_model_serves_until_the_next_count_and_never_past_a_ban_on_its_edge(
    autojump_clock, monkeypatch
):
    async def trains(**options):
        stages = []
        live = await group.requester("ann").ask("poisson", progress=stages.append, **options)
        assert (live.edge == group.id("ann")) == bool(options)
        return "edge" in stages

    monkeypatch.setattr("peer.recommending.training.STEPS", 2)
    async with cluster(4) as group:
        assert await trains()
        assert not await trains()
        await group.next_period()
        assert await trains()
        assert await trains(local=True)
        assert not await trains(local=True)
