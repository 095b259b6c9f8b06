"""An app takes part only if it is known to be harmless."""

import pytest

from peer import directory
from peer.usage.screening import why_hidden

FIREFOX = "org.mozilla.firefox"


def reasons(me):
    return {app: row["why_hidden"] for app, row in me.apps().items()}


@pytest.mark.parametrize(
    ("app", "categories", "expected"),
    [
        (FIREFOX, (), None),
        ("com.tinder", (), "dating"),
        ("org.example.a", (), "unlisted"),
        ("org.mixxx.Mixxx", (), None),
        ("org.example.updating", ("Internet",), None),
        ("org.example.a", ("public.app-category.developer-tools",), None),
        ("org.example.a", ("GTK", "AudioVideo"), None),
        ("org.example.a", ("GAME_PUZZLE",), None),
        # A category counts only if it is on the list.
        ("org.example.a", ("Lifestyle",), "unlisted"),
        ("org.example.a", ("Social Networking", "Uncategorized", "Rencontres"), "unlisted"),
        # No harmless category outranks a sensitive listing, category or word.
        ("com.tinder", ("Games",), "dating"),
        ("org.example.a", ("Games", "Sports & Health"), "health"),
        ("org.example.a", ("Office", "Finance"), "finance"),
        ("org.example.a", ("Game", "NSFW"), "adult"),
        ("org.example.quran", ("Education",), "religion"),
        ("org.example.MyBank", ("Tools",), "finance"),
        ("org.example.jobfinder", ("Productivity",), "jobs"),
        ("org.example.a", ("website", "Tools"), "website"),
        ("forum.example.org", ("Tools",), "website"),
        ("le-parc.example.fr", (), "website"),
        ("de.example.info", (), "unlisted"),
        (FIREFOX, ("Medical",), "health"),
    ],
)
def test_why_an_app_starts_hidden(app, categories, expected):
    assert why_hidden(app, (), categories) == expected


def test_no_category_of_a_source_lets_in_what_the_directory_calls_sensitive():
    entries = map(directory.at, range(directory.size()))
    sensitive = [entry for entry in entries if entry.category in directory.SENSITIVE]
    assert {why_hidden(entry.app, (), ("Games",)) for entry in sensitive} == directory.SENSITIVE


def test_a_label_that_a_sensitive_app_shares_stays_hidden(me):
    (row,) = me.take("app,minutes,category\nMoMo,15,Tools\n").values()
    assert (row["app"], row["listed"]) == ("momo", False)
    assert row["why_hidden"] in ("dating", "finance")


def test_a_label_from_any_source_can_hide_an_app(me):
    me.take("app,label,minutes,category\norg.x.a,Period Tracker,50,Tools\n", "--device", "one")
    me.take("app,label,minutes\norg.x.a,Lune,50\n", "--device", "two")
    assert reasons(me) == {"org.x.a": "health"}


def test_the_profile_says_why_and_how_to_let_apps_in(me):
    rows = me.take("app,minutes\nFirefox,50\nTinder,50\norg.x.a,50\norg.x.bank,50\n")
    assert {app: (row["listed"], row["why_hidden"]) for app, row in rows.items()} == {
        FIREFOX: (True, None),
        "com.tinder": (True, "dating"),
        "org.x.a": (False, "unlisted"),
        "org.x.bank": (False, "finance"),
    }
    assert me.profile().trust == {FIREFOX: 1}
    said = me.run("profile")
    assert "Dating: Tinder\n  Finance: org.x.bank\n  Not in the directory: org.x.a\n" in said
    assert "`peer unhide APP`" in said
    assert "`peer unhide --unlisted`" in said


def test_unlisted_lets_in_only_what_has_nothing_else_against_it(me):
    me.take("app,minutes\nTinder,50\norg.x.a,50\norg.x.b,50\norg.x.bank,50\nx.example.org,50\n")
    me.run("hide", "org.x.b")
    assert me.json("unhide", "--unlisted") == {"unhidden": ["org.x.a"]}
    assert me.profile().trust == {"org.x.a": 1}
    assert "No app was hidden" in me.run("unhide", "--unlisted")
    me.run("unhide", status=2)


def test_unlisted_holds_neither_for_later_apps_nor_for_one_that_proves_sensitive(me):
    me.take("app,minutes\norg.x.a,50\norg.x.b,50\n")
    me.run("unhide", "--unlisted")
    me.take("app,minutes,category\norg.x.b,5,Dating\norg.x.new,50,\n", "--device", "tablet")
    assert reasons(me) == {"org.x.a": None, "org.x.b": "dating", "org.x.new": "unlisted"}
    me.run("forget", "tablet")
    assert me.profile().trust == {"org.x.a": 1}
    me.run("forget", "--all")
    assert b"org.x.a" not in me.stored()


def test_hiding_says_that_it_takes_nothing_back(me):
    me.take("app,minutes\nFirefox,50\n")
    assert "takes back nothing that a group was already sent" in me.run("hide", "Firefox")
