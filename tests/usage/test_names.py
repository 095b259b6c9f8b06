import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peer import directory
from peer.directory import keys
from peer.usage import names

SCHEMES = sorted(keys.SCHEMES)


def canonical(name):
    """None for what is not an app."""
    app = names.key(name)
    return app if app and not names.is_system(app) else None


@pytest.mark.parametrize(
    "name", ["chrome.exe", "Google-chrome", "Google Chrome", " CHROME.EXE", "com.google.Chrome"]
)
def test_desktop_and_display_names_map_onto_the_package(name):
    assert canonical(name) == "com.android.chrome"
    assert names.label("com.android.chrome") == "Google Chrome"


@pytest.mark.parametrize("name", ["com.example.MixedCase", "org.a_b.app", "org.koreader.launcher"])
def test_a_package_name_stays(name):
    assert canonical(name) == name


def test_spellings_of_an_unknown_app_line_up():
    spellings = ["Café Notes™", "cafe\u0301_notes.exe", "CAFÉ-NOTES", "Café\u200b Notes."]
    assert {canonical(name) for name in spellings} == {"café-notes"}


@pytest.mark.parametrize(
    "name",
    [
        *("LockApp.exe", "explorer.exe", "loginwindow", "unknown", "FooSetup.exe", "", "\x00"),
        *("com.android.systemui", "com.example.launcher3", "com.google.android.packageinstaller"),
    ],
)
def test_what_is_not_an_app_is_left_out(name):
    assert canonical(name) is None


@given(
    st.text() | st.sampled_from(["hey", "Zen.exe", "570", "exe:", "dock"]), st.sampled_from(SCHEMES)
)
def test_a_key_is_final_whatever_its_scheme(name, scheme):
    assert names.key(app := names.key(name, scheme)) == app


@given(st.text() | st.text(min_size=130) | st.text("aZ._- ex", max_size=20))
def test_canonical_names_are_short_printable_and_final(name):
    if (app := canonical(name)) is not None:
        assert app.isprintable()
        assert unicodedata.is_normalized("NFC", app)
        assert len(app.encode()) <= 120
        assert canonical(app) == app


@pytest.mark.parametrize("start", ["é" * 100, "com.example." + "X" * 200])
def test_long_names_stay_apart(start):
    one, other = canonical(start + "a"), canonical(start + "b")
    assert one != other
    assert canonical(one) == one


def test_every_id_of_the_directory_is_its_own_key():
    apps = [directory.at(index).app for index in range(directory.size())]
    assert [app for app in apps if names.key(app) != app] == []


@pytest.mark.parametrize(
    ("name", "scheme", "app"),
    [
        ("firefox", "cask", "org.mozilla.firefox"),
        ("Mozilla.Firefox.de", "winget", "org.mozilla.firefox"),
        ("Google Chrome", "exe", "com.android.chrome"),
        ("999999999", "steam", "steam:999999999"),
        ("No Such Program.exe", "exe", "no-such-program"),
        ("hey", "formula", "formula:hey"),  # a load tester, and not the mail app HEY
        ("fizz", "formula", "formula:fizz"),
        ("Grindr.exe", None, "com.grindrapp.android"),
    ],
)
def test_an_identifier_is_looked_up_in_its_scheme(name, scheme, app):
    assert names.key(name, scheme) == names.key(app) == app


def test_a_number_is_a_steam_id_only_where_the_source_says_so():
    assert names.is_listed(names.key("570", "steam"))
    assert names.key("570") == "570"


@pytest.mark.parametrize("name", ["Dock", "Finder", "Electron", "Settings", "Spotlight", "Control"])
def test_a_part_of_a_system_is_not_taken_for_an_app_of_that_name(name):
    assert canonical(name) is None
