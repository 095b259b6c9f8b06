"""Promise 7: with an app hidden, a device behaves as if it had never been installed."""

from functools import partial
from itertools import count

import pytest
from promises.room import Room
from promises.scene import CHESS, DIARY, MAPS, RADIO, ciphertexts

from peer.cli import main
from peer.group import voter
from peer.group.device import Device
from peer.usage import choices, profile
from protocol.messages import Order
from protocol.scoring.documents import Request
from simulation.harness.cluster import EDGE

WHATSAPP, GRINDR = "com.whatsapp", "com.grindrapp.android"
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


def voted(load):
    """A room in which Cat has this profile, after its first count."""
    room = Room()
    room.devices["cat"].profile = load
    room.devices["cat"].trust = partial(Device.trust, room.devices["cat"])
    room.settle()
    return room


def told(room):
    """All of Cat's that can reach the others."""
    cat = room["cat"]
    return room.yeses("cat"), voter.answers(cat, room.devices["cat"], cat.count, room.now)


def test_a_member_votes_and_answers_as_if_it_had_never_had_the_app(home):
    hider, never = home("hider", MINUTES), home("never", without(DIARY))
    shown = voted(hider)
    home.hide("hider", DIARY)
    hidden = voted(hider)
    assert told(hidden) == told(voted(never))
    assert hidden.at(DIARY) in shown["ben"].count.votes.keys() - hidden["ben"].count.votes.keys()


def test_an_app_that_is_known_to_be_sensitive_gets_no_vote_unasked(tmp_path, monkeypatch):
    table = tmp_path / "phone.csv"
    rows = (f"{app},2024-01-{day},60" for app in (WHATSAPP, GRINDR) for day in range(10, 30))
    table.write_text("\n".join(["app,date,minutes", *rows]))
    monkeypatch.setenv("PPMARS_HOME", str(tmp_path))
    main(["import", str(table)], standalone_mode=False)
    room = voted(partial(profile.load, tmp_path))
    assert room.at(WHATSAPP) in room.yeses("cat")
    assert room.at(GRINDR) not in room.yeses("cat")


def test_a_hidden_app_is_still_a_decoy(home):
    """Leaving it out altogether would show that it was hidden."""
    plain = voted(home("never", {MAPS: 40}))
    names = (f"org.example.app{number}" for number in count())
    decoy = next(app for app in names if plain.at(app) in plain.yeses("cat"))
    hider = home("hider", {MAPS: 40, decoy: 100})
    home.hide("hider", decoy)
    assert told(voted(hider)) == told(plain)


def test_hiding_after_answering_changes_nothing_that_others_can_see(home):
    """Asking before and after would otherwise show exactly the hidden apps flip."""
    hidden, kept = voted(home("hider", MINUTES)), voted(home("keeper", MINUTES))
    assert hidden.at(DIARY) in hidden.yeses("cat")
    assert told(hidden) == told(kept)
    home.hide("hider", DIARY)
    for days in 0, 1, 400:
        for room in hidden, kept:
            room.wait(days)
            room.settle()
        assert told(hidden) == told(kept)
        assert hidden["ben"].count.votes == kept["ben"].count.votes


async def test_a_hidden_app_is_neither_in_the_query_nor_recommended(autojump_clock, group, home):
    results = []
    for name, minutes in (("never", without(CHESS)), ("hider", MINUTES)):
        group.cluster.devices["ann"].profile = home(name, minutes)
        if name == "hider":
            home.hide(name, CHESS)
        apps = (await group.ask()).apps
        question = group.heard(EDGE, Order)[-1].request.peek(Request).question
        key = await group.cluster.requester("ann").key()
        results.append((apps, key.decrypt_all(ciphertexts(question))))
    (never, query), hider = results
    assert CHESS in never
    assert hider == ([app for app in never if app != CHESS], query)
