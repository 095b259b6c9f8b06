"""No damage to the list of hidden apps lets one take part again unannounced."""

import json

import pytest

from peer.usage import choices

FIREFOX, CHROME = "org.mozilla.firefox", "com.android.chrome"
MAIN, COPY = choices.FILES

HARMS = {
    "removed": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:30]),
    "changed": lambda path: path.write_bytes(path.read_bytes().replace(b"fox", b"fix")),
    "an old backup": lambda path: path.write_text('{"format": 1, "data": {}}'),
}


@pytest.fixture(autouse=True)
def hidden(me):
    me.take("app,minutes\nFirefox,50\nChrome,50\nTinder,50\n")
    me.run("hide", "Firefox")


@pytest.mark.parametrize("harm", HARMS)
def test_each_copy_mends_the_other(me, harm):
    for name in choices.FILES:
        HARMS[harm](me.home / name)
        (me.home / choices.OVERVIEW).unlink()
        assert me.profile().trust == {CHROME: 1}


@pytest.mark.parametrize("harm", ["removed", "cut"])
def test_without_either_copy_the_overview_still_knows(me, harm):
    for name in choices.FILES:
        HARMS[harm](me.home / name)
    assert me.profile().trust == {CHROME: 1}


@pytest.mark.parametrize("harm", ["removed", "cut"])
def test_a_home_of_the_first_release_has_only_its_overview_to_go_by(me, harm):
    (me.home / COPY).unlink()
    old = {"apps": [], "hidden": [FIREFOX], "stamp": [[1, 2, 3], [4, 5, 6], [7, 8, 9]]}
    (me.home / choices.OVERVIEW).write_text(json.dumps({"format": 1, "data": old}))
    HARMS[harm](me.home / MAIN)
    assert me.profile().trust == {CHROME: 1}


def test_with_nothing_to_go_by_every_app_waits_for_a_review(me):
    for name in (*choices.FILES, choices.OVERVIEW):
        HARMS["cut"](me.home / name)
    assert me.profile().trust == {}
    (me.home / MAIN).unlink()
    assert "`peer unhide --reviewed`" in me.run("profile")
    me.take("app,minutes\nVLC,50\norg.x.a,50\n", "--device", "later")
    me.run("unhide", "--unlisted")
    assert me.profile().trust == {}

    me.run("hide", "Firefox")
    rest = [CHROME, "org.videolan.vlc", "org.x.a"]
    assert me.json("unhide", "--reviewed") == {"unhidden": rest}
    assert list(me.profile().trust) == rest
    assert "--reviewed" not in me.run("profile")


def test_moving_a_damaged_history_away_keeps_the_choices(me):
    HARMS["cut"](history := me.home / "usage/history.json")
    assert "is damaged" in me.run("profile", status=1)
    history.unlink()
    me.take("app,minutes\nFirefox,50\nChrome,50\n")
    assert me.profile().trust == {CHROME: 1}


def test_a_newer_release_s_choices_are_not_overwritten(me):
    (me.home / MAIN).write_text(newer := '{"format": 99, "data": []}')
    assert "Upgrade" in me.run("profile", status=1)
    assert (me.home / MAIN).read_text() == newer
