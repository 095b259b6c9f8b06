"""Permissions travel in the census, and the Poisson model trains through masked sums."""

from dataclasses import replace

from groups import APPS, NAMES, cluster

from peer.recommending import results, training

LOCATION = frozenset({"android.permission.ACCESS_FINE_LOCATION"})
CAMERA = frozenset({"android.permission.CAMERA"})


def knows(group, names, facts):
    for name in names:
        device = group.devices[name]
        own = replace(device.profile(), permissions={**device.profile().permissions, **facts})
        device.profile = lambda own=own: own


async def shown(group, **options):
    scores = await group.requester("ann").ask()
    result = results.present(scores, group.devices["ann"].profile(), b"", str, 20, **options)
    return {each["app"]: each for each in result["recommendations"]}, result["avoided"]


async def test_permissions_open_only_when_three_agree_and_unknown_is_not_none(autojump_clock):
    tracker, harmless, rare = APPS[7], APPS[8], APPS[10]
    async with cluster(9) as group:
        knows(group, NAMES[1:], {tracker: LOCATION | CAMERA, harmless: frozenset()})
        knows(group, ["ben", "dan"], {rare: LOCATION})
        knows(group, ["ann"], {APPS[1]: CAMERA})
        listed, avoided = await shown(group)
        assert set(listed[tracker]["permissions"]) == {"location", "camera"}
        assert listed[tracker]["unfamiliar"] == ["location"]
        assert listed[harmless]["permissions"] == []
        assert listed[rare]["permissions"] is None
        assert avoided == 0

        kept, avoided = await shown(group, avoid=["location"])
        assert list(kept) == [harmless]
        assert avoided == len(listed) - 1


async def test_training_through_masked_sums_equals_training_in_the_clear(autojump_clock):
    async with cluster(6) as group:
        knows(group, NAMES[1:6], {APPS[7]: LOCATION, APPS[2]: CAMERA})
        await group.recommend("ann", model="poisson")
        ann = group.node("ann")
        apps, bits = ann.group.catalogue.apps, ann.group.catalogue.permission_bits
        assert any(bits)
        rows = [group.devices[name].answers(apps) for name in NAMES[1:6]]
        model = training.start(bits)
        for _ in range(training.STEPS):
            parts = [training.contribute(model, row, bits) for row in rows]
            model = training.step(model, [sum(c) for c in zip(*parts, strict=True)], 5, bits)
        assert ann.state.notes.trained.model == model


async def test_the_model_is_kept_until_the_catalogue_changes(autojump_clock):
    async def trains():
        phases = []
        await group.recommend("ann", model="poisson", progress=phases.append)
        return "edge" in phases

    async with cluster(5) as group:
        assert await trains()
        assert not await trains()
        group.advance(hours=13)
        assert await trains()


async def test_leaving_the_edge_out_never_reuses_a_model_that_passed_it(autojump_clock):
    async with cluster(5) as group:
        ann = group.requester("ann")
        assert (await ann.ask(train=True)).edge != group.id("ann")
        assert (await ann.ask(train=True, local=True)).edge == group.id("ann")
        assert ann.node.state.standing(group.id("ben")).value == 0.65  # a census, two trainings
