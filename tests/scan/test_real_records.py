"""Real people's files, which may not be shipped, against answers computed independently."""

import shutil
from pathlib import Path

import pytest
from scan.made_up import CHROME, CODE, DISCORD, figures

from peer.usage import history, names

REAL = Path(__file__).parents[3] / "shared" / "day-one"
pytestmark = pytest.mark.skipif(not REAL.is_dir(), reason="the real samples are absent")
VS_CODE = "macos_applications/Visual Studio Code.app/Contents"


@pytest.fixture
def noted(me, monkeypatch):
    """Imports a file, and gives the identifiers that its reader entered, before any are joined."""
    from peer.usage.readers import known
    from peer.usage.records.source import Source

    def read(file):
        seen, note = set(), Source.note
        monkeypatch.setattr(known, "by_name", lambda name, platform: None)
        monkeypatch.setattr(
            Source,
            "note",
            lambda self, name, label="", scheme=None: (
                seen.add((scheme, name)),
                note(self, name, label, scheme),
            )[1],
        )
        me.run("import", REAL / file)
        return [scheme for scheme, _ in seen]

    return read


@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("winget_export/export_2025.json", {"winget": 66}),
        ("winget_list/list_with_spinner.txt", {"winget": 81 + 2}),
        ("brewfile/dumped/Brewfile", {"formula": 164, "cask": 63, None: 5, "vscode": 12}),
        ("brewfile/by_hand/Brewfile", {"formula": 128, "cask": 28, None: 1}),
        ("gnome/application_state", {"desktop": 25}),
        ("flatpak/list_6_columns.txt", {"flatpak": 7}),
        ("vscode/extensions.json", {"vscode": 19}),
        ("steam/localconfig.vdf", {"steam": 130 - 1}),  # id 0 is no game
    ],
)
def test_every_entry_is_read(noted, file, counts):
    schemes = noted(file)
    assert {scheme: schemes.count(scheme) for scheme in schemes} == counts


@pytest.mark.parametrize(
    ("file", "apps"),
    [
        (f"{VS_CODE}/Info.plist", {CODE}),
        (f"{VS_CODE}/Frameworks/Code Helper.app/Contents/Info.plist", set()),
        ("desktop_files/discord.desktop", {DISCORD}),
        ("desktop_files/userapp-Firefox-Z28C60.desktop", set()),
    ],
)
def test_single_apps(me, file, apps):
    me.run("import", REAL / file)
    assert me.apps().keys() == apps


def test_apt_and_android(me, twin):
    me.run("import", REAL / "apt/showmanual_raspberry_pi.txt")
    assert {names.key(p, "deb") for p in ("chromium", "dillo", "eom", "evince")} <= me.apps().keys()
    assert len(me.apps()) < 40  # of 376
    assert twin.json("import", REAL / "android_pm/third_party.txt")["sources"][0]["apps"] == 55


def test_gnome_and_steam(me):
    files = REAL / "gnome/application_state", REAL / "steam/localconfig.vdf"
    _, steam = me.json("import", *files)["sources"]
    assert steam["seconds"] == (208_563 - 1) * 60
    expected = {
        names.key("brave-browser", "desktop"): 102_835,
        CODE: 28_430,
        names.key("anki", "desktop"): 6_583,
        names.key("570", "steam"): 3_991_440,
        names.key("435150", "steam"): 910_320,
    }
    assert {app: round(me.seconds()[app]) for app in expected} == expected


def test_kde(me):
    [source] = me.json("import", shutil.copy(REAL / "kde/database", me.folder))["sources"]
    [tally] = history.load(me.home)
    assert sum(count.launches for count in tally.counts.values()) == 377
    assert [figures(me)[app][1] for app in (names.key("kitty", "desktop"), DISCORD, CODE)] == [
        98,
        53,
        45,
    ]
    assert source["last"] == "2021-08-26"


def test_spotlight(me):
    [source] = me.json("import", REAL / "macos_spotlight/mdfind_used_dates.txt")["sources"]
    assert figures(me) == {names.key("com.apple.Safari"): (None, 4), CHROME: (None, 2)}
    assert source["last"] == "2026-09-07"
