"""All of an app's names are one app, for hiding too."""

import pytest

from peer.usage import choices
from ppmars import storage

FIREFOX, PACKAGE = "org.mozilla.firefox", "net.x.quokka"
LABELLED = f"app,label,minutes\n{PACKAGE},Wombat Notes,50\n"
BY_LABEL = "app,minutes\nWombat Notes,10\n"


def both(me, phone=LABELLED, tablet=BY_LABEL):
    me.take(phone, "--device", "phone")
    me.take(tablet, "--device", "tablet")
    me.run("unhide", "--unlisted")


@pytest.mark.parametrize(
    ("phone", "tablet", "app"),
    [
        (LABELLED, BY_LABEL, PACKAGE),
        ("app,minutes\ncom.wombatnotes.android,50\n", BY_LABEL, "com.wombatnotes.android"),
        (f"app,minutes\n{FIREFOX},50\n", "app,minutes\nMozilla Firefox,10\n", FIREFOX),
    ],
)
@pytest.mark.parametrize("by", ["package", "label"])
def test_a_label_and_its_package_are_one_app(me, phone, tablet, app, by):
    both(me, phone, tablet)
    assert (me.seconds(), me.profile().trust) == ({app: 3600}, {app: 1})
    label = tablet.split("\n")[1].split(",")[0]
    first, second = (app, label) if by == "package" else (label, app)
    assert me.json("hide", first) == {"hidden": [app]}
    assert (me.json("profile")["hidden"], me.profile().trust) == ([app], {})
    assert me.json("unhide", second) == {"unhidden": [app]}
    assert me.profile().trust == {app: 1}


def test_a_name_that_comes_later_is_hidden_too_even_when_the_first_source_is_gone(me):
    me.take(LABELLED, "--device", "phone")
    me.run("hide", PACKAGE)
    me.run("forget", "phone")
    me.take("app,minutes,category\nWombat Notes,10,Tools\n")
    me.run("unhide", "--unlisted")
    assert me.profile().trust == {}


def test_a_label_that_was_hidden_hides_the_package_that_comes_later(me):
    me.run("hide", "Wombat Notes")
    me.take(LABELLED)
    me.run("unhide", "--unlisted")
    assert (me.apps()[PACKAGE]["why_hidden"], me.profile().trust) == ("chosen", {})


def test_packages_that_share_a_label_stay_apart(me):
    both(me, LABELLED + "org.y.other,Wombat Notes,20\n")
    assert me.seconds() == {PACKAGE: 3000, "org.y.other": 1200, "wombat-notes": 600}
    assert me.json("hide", "Wombat Notes") == {"hidden": [PACKAGE, "org.y.other", "wombat-notes"]}
    assert "Several apps" in me.run("unhide", "Wombat Notes", status=1)
    me.run("unhide", "org.y.other")
    assert me.profile().trust == {"org.y.other": 1}


def test_a_label_that_the_directory_gives_to_another_app_is_hidden_with_the_package(me):
    both(me, f"app,label,minutes\n{PACKAGE},Firefox,50\n", "app,minutes\nFirefox,10\n")
    assert me.json("hide", PACKAGE) == {"hidden": [PACKAGE, FIREFOX]}
    assert me.profile().trust == {}


def test_a_word_of_an_unlisted_package_is_enough_to_hide_but_not_to_join(me):
    both(me, "app,minutes\ncom.acme.wombatnotes,50\n")
    assert len(me.profile().trust) == 2
    me.run("hide", "Wombat Notes")
    assert me.profile().trust == {}


def test_a_program_that_only_shares_a_hidden_app_s_name_is_hidden_too(me):
    me.run("hide", "Google Maps")
    me.take('brew "google-maps"\nbrew "git"\n', name="Brewfile")
    assert me.apps()["formula:google-maps"]["why_hidden"] == "chosen"


def test_a_site_is_not_the_app_of_that_name(me):
    both(me, "app,minutes\nwombatnotes.com,50\n")
    assert me.profile().trust == {"wombat-notes": 1}


def test_a_sensitive_package_keeps_its_label_hidden(me):
    both(me, f"app,label,minutes,category\n{PACKAGE},Wombat Notes,50,Dating\n")
    assert me.profile().trust == {}
    me.run("forget", "phone")
    me.run("unhide", "--unlisted")
    assert me.profile().trust == {}


@pytest.mark.parametrize("hidden", [0, 1])
@pytest.mark.parametrize("names", [("wombat-notes", PACKAGE), ("mozilla.firefox", FIREFOX)])
def test_hiding_wins_where_a_release_stored_both_choices(me, names, hidden):
    me.take(LABELLED + "Firefox,,50\nWombat Notes,,10\n")
    (me.home / choices.FILES[1]).unlink(missing_ok=True)
    storage.save(me.home / choices.FILES[0], {name: n == hidden for n, name in enumerate(names)})
    assert me.apps()[names[1]]["why_hidden"] == "chosen"
    me.run("unhide", names[1])
    assert names[1] in me.profile().trust
