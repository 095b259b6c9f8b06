"""Promise 5: with an app hidden, a device behaves as if it had never been installed."""

from functools import partial

import pytest
from promises.scene import APPS, CHESS, DIARY, MAPS, RADIO

from peer.cli import main
from peer.usage import choices, profile
from protocol.messages import Product
from sharing import paillier

MINUTES = {MAPS: 40, CHESS: 9, RADIO: 1, DIARY: 900}
DATES = {DIARY: "2024-09-01"}
"""The rest date from January, so the diary could make them look abandoned."""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Makes a home as a user does, and returns what a node calls for its profile."""

    def peer(name, *arguments):
        monkeypatch.setenv("PPMARS_HOME", str(tmp_path / name))
        main(list(arguments), standalone_mode=False)

    def make(name, minutes):
        table = tmp_path / f"{name}.csv"
        rows = [f"{app},{DATES.get(app, '2024-01-15')},{n}" for app, n in minutes.items()]
        table.write_text("\n".join(["app,date,minutes", *rows]))
        peer(name, "import", str(table))
        peer(name, "unhide", *minutes)
        return partial(profile.load, tmp_path / name)

    make.hide = lambda name, app: peer(name, "hide", app)
    return make


def without(app):
    return {other: minutes for other, minutes in MINUTES.items() if other != app}


@pytest.mark.parametrize("cached", [True, False])
def test_hiding_leaves_the_profile_of_one_who_never_had_the_app(home, tmp_path, cached):
    hider, never = home("hider", MINUTES), home("never", without(DIARY))
    assert hider().trust[DIARY] > 0
    home.hide("hider", DIARY)
    if not cached:
        (tmp_path / "hider" / choices.OVERVIEW).unlink()
    assert (hider().trust, hider().permissions) == (never().trust, never().permissions)


async def test_a_running_member_answers_as_if_it_had_never_had_the_app(autojump_clock, group, home):
    async def decrypted(load):
        group.cluster.devices["cat"].profile = load
        await group.ask()
        data = group.heard("ann", Product)[-1].ciphertexts
        product = paillier.from_bytes(data, len(data) // paillier.CIPHERTEXT_BYTES)
        return (await group.cluster.requester("ann").key()).decrypt_all(product)

    hider, never = home("hider", MINUTES), home("never", without(DIARY))
    before = await decrypted(hider)
    home.hide("hider", DIARY)
    assert before != await decrypted(hider) == await decrypted(never)


async def test_a_hidden_app_is_still_a_decoy(autojump_clock, group, home):
    """Leaving it out altogether would show that it was hidden."""
    apps = [f"org.example.app{number:03}" for number in range(200)]
    device = group.cluster.devices["cat"]
    decoy = next(app for app, yes in zip(apps, device.answers(apps), strict=True) if yes)
    device.profile = home("hider", {MAPS: 40, decoy: 100})
    home.hide("hider", decoy)
    assert device.answers([decoy]) == [True]
    assert decoy.encode() in device.reports({decoy: None})
    assert decoy.encode() not in device.reports({})


@pytest.mark.parametrize("hidden", [False, True])
async def test_a_hidden_app_is_not_the_third_report(autojump_clock, new_group, home, hidden):
    new_group.cluster.devices["gus"].profile = home("gus", MINUTES)
    if hidden:
        home.hide("gus", DIARY)
    await new_group.ask()
    assert (DIARY in new_group.node("ann").group.catalogue.apps) != hidden


async def test_a_hidden_app_is_neither_in_the_query_nor_recommended(autojump_clock, group, home):
    results = []
    for name, minutes in (("never", without(DIARY)), ("hider", MINUTES)):
        group.cluster.devices["ann"].profile = home(name, minutes)
        if name == "hider":
            home.hide(name, DIARY)
        outcome = await group.ask()
        results.append(dict(zip(outcome.apps, outcome.scores, strict=True)))
    never, hider = results
    assert never.keys() == set(APPS) - without(DIARY).keys()
    assert hider == {app: score for app, score in never.items() if app != DIARY}
