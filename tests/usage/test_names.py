import csv
import unicodedata
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peer.usage import names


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


def test_every_shipped_alias_leads_to_its_own_app():
    lines = (names.DATA / "apps.csv").read_text(encoding="utf-8").splitlines()
    rows = list(csv.reader(line for line in lines if not line.startswith("#")))
    assert Counter(row[0] for row in rows).most_common(1)[0][1] == 1
    for app, label, _, aliases in rows:
        assert {canonical(name) for name in (app, label, *aliases.split(";")) if name} == {app}


@pytest.mark.parametrize(
    ("app", "categories", "expected"),
    [
        ("com.tinder", (), True),
        ("org.example.quran", (), True),
        ("org.example.a", ("Sports & Health",), True),
        ("org.example.updating", ("Internet",), False),
        ("org.mozilla.firefox", (), False),
    ],
)
def test_sensitive_apps(app, categories, expected):
    assert names.is_sensitive(app, "", categories) is expected
