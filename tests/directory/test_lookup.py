"""The shipped table, through its API."""

import hashlib
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from directory.categories import HARMLESS
from peer import directory
from peer.directory.keys import SCHEMES

ROOT = Path(__file__).parents[2]
ENTRIES = [directory.at(index) for index in range(directory.size())]

# How many ids had shipped, and their digest. Members must agree on both an app's id and its
# position, so a line here never changes: a table that grows adds a line.
SHIPPED = {
    336: "90b63f9b30b1cc5c8fad1232b1dae63df4c2853ed7233ace6796308d66c82df7",  # release 0.1.0
    23_387: "5852e7e641635adbcbc994592e7e5683b12f567a61466d3b18bb7efcbaeb4bd0",
}


@pytest.mark.parametrize("count", SHIPPED)
def test_shipped_ids_keep_their_positions(count):
    ids = "\n".join(entry.app for entry in ENTRIES[:count])
    assert hashlib.sha256(ids.encode()).hexdigest() == SHIPPED[count]


def test_every_position_is_pinned_and_fits_a_ballot():
    assert 20_000 <= directory.size() == max(SHIPPED) <= 24_576


def test_the_table_follows_the_list_of_ids():
    lines = (ROOT / "directory/ids.tsv").read_text("utf-8").splitlines()
    assert [line.split("\t")[0] for line in lines] == [entry.app for entry in ENTRIES]


def test_every_id_finds_its_own_entry():
    assert [entry for entry in ENTRIES if directory.entry(entry.app) != entry] == []
    assert [entry for entry in ENTRIES if directory.find(entry.app) != entry.app] == []


def test_entries_are_well_formed():
    platforms = {"android", "ios", "windows", "macos", "linux", "cli", "steam", "vscode"}
    for entry in ENTRIES:
        assert entry.label and f"{entry.app}{entry.label}{entry.summary}".isprintable()
        assert len(entry.app.encode()) <= 120
        assert entry.category in HARMLESS | directory.SENSITIVE | {None}
        assert entry.sensitive == (entry.category not in HARMLESS)
        assert set(entry.platforms) <= platforms
        assert entry.link is None or entry.link.startswith(("https://", "http://"))
        assert entry.fame in range(4)


def test_the_best_known_apps_have_summaries():
    assert sum(entry.summary is not None for entry in ENTRIES if entry.fame) >= 2_000
    assert [entry.app for entry in ENTRIES if entry.fame > 1 and not entry.summary] == []


@pytest.mark.parametrize(
    ("app", "names"),
    {
        "org.mozilla.firefox": [
            ("org.mozilla.firefox", "android"),
            ("org.mozilla.firefox", "bundle"),
            ("FIREFOX.EXE", "exe"),
            ("308046B0AF4A39CB", "exe"),
            ("Mozilla.Firefox.ESR.pt-BR", "winget"),
            ("homebrew/cask/firefox@nightly", "cask"),
            ("firefox_firefox.desktop", "desktop"),
            ("firefox-esr:i386", "deb"),
            ("  mozilla   FIREFOX ", None),
        ],
        "com.whatsapp": [
            ("5319275A.WhatsAppDesktop_cv1g1gvanyjgm!App", "exe"),
            ("9NKSQGP7F2NH", "winget"),
            ("WhatsApp Messenger", None),
        ],
        "org.telegram.messenger": [
            ("org.telegram.desktop", "flatpak"),
            ("org.telegram.desktop.desktop", "desktop"),
        ],
        "com.visualstudio.code": [("code", "command"), ("Code.exe", None), ("vscode", "scoop")],
        "com.facebook.orca": [("Facebook Messenger", None)],
        "com.nianticlabs.pokemongo": [("pokemon go", None), ("Pokémon GO™", None)],
        "com.tencent.mm": [("微信", None)],
        "docker": [("docker", "cask"), ("docker-desktop", "cask"), ("docker", "command")],
        "python": [("python@3.12", "formula"), ("Python.Python.3.10", "winget")],
        "ripgrep": [("rg", "command")],
        "steam:620": [("620", "steam"), ("Portal 2", None), ("portal2.exe", "exe")],
        "vscode:ms-python.python": [("MS-Python.Python", "vscode")],
    }.items(),
)
def test_all_of_an_apps_names_find_it(app, names):
    assert [directory.find(*name) for name in names] == [app] * len(names)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("kitty", "cask"), ("kitty", "scoop")),
        (("dolphin", "cask"), ("dolphin", "deb")),
        (("tabby", "cask"), ("app.tabby.client", "android")),
        (("chime", "cask"), ("Chime", None)),
        (("com.whatsapp", "android"), ("com.whatsapp.w4b", "android")),
    ],
)
def test_namesakes_are_other_apps(one, other):
    found = {directory.find(*one), directory.find(*other)}
    assert len(found) == 2 and None not in found


@pytest.mark.parametrize(
    "name",
    [
        ("com.WhatsApp", "android"),  # case matters on Android
        ("firefox", "steam"),
        ("control.exe", None),  # the Control Panel, and not the game
        ("launcher.exe", "exe"),
        ("electron", "exe"),
        ("font-fira-code", "cask"),
        ("", None),
    ],
)
def test_what_is_no_listed_app_is_not_found(name):
    assert directory.find(*name) is None


def test_a_name_that_a_sensitive_app_shares_finds_neither():
    assert directory.find("MoMo") is None
    assert {entry.category for entry in directory.claimants("MoMo")} >= {"dating", "finance"}


def test_no_well_known_sensitive_label_finds_a_harmless_app():
    for entry in ENTRIES:
        if entry.category in directory.SENSITIVE and entry.fame > 1:
            found = directory.find(entry.label)
            assert found is None or directory.entry(found).sensitive, entry


@pytest.mark.parametrize(
    ("name", "category"),
    [
        (("com.tinder", "android"), "dating"),
        (("com.linkedin.android", "android"), "jobs"),
        (("com.strava", "android"), "health"),
        (("gnucash", "deb"), "finance"),
        (("electrum", "cask"), "finance"),
        (("bibletime", "deb"), "religion"),
        (("logos", "cask"), "religion"),
        (("PokerStars.exe", "exe"), "adult"),
    ],
)
def test_sensitive_apps_are_marked_on_every_platform(name, category):
    entry = directory.entry(directory.find(*name))
    assert (entry.category, entry.sensitive) == (category, True)


def test_search_puts_the_best_first():
    assert directory.search("chrome")[0].app == "com.android.chrome"
    assert directory.search("rg")[0].app == "ripgrep"
    assert directory.search("pokemon")[0].label == "Pokémon GO"
    assert "Bitwarden" in [entry.label for entry in directory.search("password manager", 10)]
    assert len(directory.search("editor", 3)) == 3
    assert directory.search(" ") == directory.search("no such app anywhere") == []


def test_misuse_is_refused():
    with pytest.raises(ValueError, match="android"):
        directory.find("firefox", "play")
    for index in (-1, directory.size()):
        with pytest.raises(IndexError):
            directory.at(index)


@given(st.text(st.characters(exclude_categories=())), st.sampled_from([None, *sorted(SCHEMES)]))
def test_any_text_finds_an_entry_or_nothing(name, scheme):
    found = directory.find(name, scheme)
    assert found is None or directory.entry(found).app == found


def test_a_look_up_loads_neither_numpy_nor_the_rest_of_peer():
    code = "import sys, peer.directory as d; d.find('git'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {name for name in loaded if name.startswith(("peer.", "numpy"))}
    assert ours == {"peer.directory", "peer.directory.keys"}
