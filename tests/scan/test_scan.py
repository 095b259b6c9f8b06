"""`peer scan`, the daily scan and the offer, on a made-up computer."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import click
import pytest
from click.testing import CliRunner
from scan import made_up
from scan.made_up import CHROME, FIREFOX, GIMP, GNOME, KDE, SAMPLES, STEAM, VLC, figures

from peer.cli import scan
from peer.service import scanning
from peer.usage.scan import computer, gathering
from peer.usage.scan.places import PLACES

ACCOUNT = f"{STEAM}/userdata/1234/config/localconfig.vdf"


@pytest.fixture
def a_day_later(me, monkeypatch):
    def refresh():
        now = time.time() + 86_400
        monkeypatch.setattr(time, "time", lambda: now)
        return scanning.refresh(me.home)

    return refresh


@pytest.fixture
def activitywatch(pc, serve, export):
    server = serve()
    server.buckets = export([(0, 600, "vlc.exe")])["buckets"]
    settings = f'[server]\nport = "{server.server_port}"'
    pc.write(".config/activitywatch/aw-server/aw-server.toml", settings)
    return server


@pytest.fixture
def full(pc, activitywatch):
    """A record in every place, each with SECRET wherever its format has private text."""
    pc.registry = made_up.Registry(SAMPLES / "userassist.reg", SAMPLES / "uninstall.reg")
    pc.command("winget", '{"Sources": [{"Packages": [{"PackageIdentifier": "GIMP.GIMP"}]}]}')
    pc.command("mdfind", "/Users/SECRET/Applications/VLC.app   kMDItemUseCount = 3\n")
    pc.command("brew", 'brew "ripgrep", args: ["SECRET"]\n')
    pc.command("flatpak", "VLC\torg.videolan.VLC\n")
    pc.command("apt-mark", "gimp\n")
    pc.write("Applications/SECRET/Zz.app/Contents/Info.plist", made_up.plist("zz.made.up"))
    pc.write(GNOME, made_up.gnome(vlc=100))
    pc.write(pc.root / "usr/share/applications/vlc.desktop", made_up.desktop("VLC"))
    pc.write(ACCOUNT, made_up.steam({570: 10}))
    extension = {"identifier": {"id": "zz.own"}, "location": {"path": "/home/SECRET"}}
    pc.write(".vscode/extensions/extensions.json", json.dumps([extension]))
    pc.write(".bash_history", "TOKEN=SECRET git push SECRET\n./SECRET.sh\nSECRET\n")
    path = pc.write("Library/Application Support/Knowledge/knowledgeC.db", b"")
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TABLE ZOBJECT (ZSTREAMNAME, ZVALUESTRING, ZSTARTDATE, ZENDDATE);
            INSERT INTO ZOBJECT VALUES ('/app/usage', 'org.videolan.vlc', 731000000, 731000600),
                ('/safari/history', 'https://SECRET.example', 731000000, 731000600);
        """)
    with made_up.kde(pc.home / KDE, "applications:vlc.desktop", "/home/SECRET.odt"):
        yield


def sources(me):
    return {source["name"] for source in me.json("sources")["sources"]}


def test_every_place_is_read_and_nothing_private_is_stored(me, full):
    result = me.json("scan", "--shell")
    assert (len(result["sources"]), result["unread"]) == (len(PLACES), [])
    assert all(source["new"] and source["followed"] for source in result["sources"])
    files = (path for path in me.home.rglob("*") if path.is_file())
    stored = b"".join(path.read_bytes() for path in files).lower()
    assert VLC.encode() in stored
    for private in (b"secret", b"\\", b"/", b"spiele", b"downloads", b"token", b"push"):
        assert private not in stored


def test_records_of_this_computer_never_add_up(me, full):
    me.run("import", SAMPLES / "userassist.reg")
    for _ in range(2):
        me.run("scan")
        assert (figures(me)[VLC], figures(me)[CHROME]) == ((9_120.5, 7), (52_340, 41))


def test_the_sources_are_listed_first_and_a_list_alone_reads_none(me, pc):
    pc.write(GNOME, made_up.gnome(vlc=100))
    pc.write(".bash_history", "git pull\n")
    found = me.json("scan", "--list")["found"]
    assert [(one["name"], one["chosen"]) for one in found] == [("gnome", True), ("shell", False)]
    assert not me.home.exists()
    output = me.run("scan")
    assert output.index("only with --shell") < output.index("Added gnome")
    assert sources(me) == {"gnome"}


def test_only_and_skip(me, twin, full, activitywatch):
    me.run("scan", "--only", "gnome,Steam", "--only", "shell", "--skip", "steam")
    assert sources(me) == {"gnome", "bash"}
    assert not activitywatch.asked
    assert "It has userassist, programs" in twin.run("scan", "--skip", "stem", status=1)


def test_a_computer_with_no_records(me):
    assert "Found no record" in me.run("scan")
    assert "has no such record" in me.run("scan", "--only", "kde", status=1)


def test_what_cannot_be_read_says_why_and_stops_nothing(me, pc, activitywatch):
    pc.registry = made_up.Registry(SAMPLES / "userassist.reg", SAMPLES / "uninstall.reg")
    pc.registry.locked = {"Count", "7-Zip"}
    pc.command("brew", "no Ruby", status=1)
    pc.command("winget", '{"Sources": [')
    pc.write(KDE, "not a database")
    pc.write(ACCOUNT, made_up.steam({570: 1})[:-4])
    pc.write(GNOME, made_up.gnome(vlc=100))
    activitywatch.status = 500
    why = {one["source"]: one["why"] for one in me.json("scan")["unread"]}
    causes = {
        "userassist": "Access is denied",
        "homebrew": "brew failed (no Ruby)",
        "winget": "winget's answer: damaged",
        "kde": "not a database",
        "steam": "cut off",
        "activitywatch": "HTTP status 500",
    }
    assert why.keys() == causes.keys()
    assert all(cause in why[name] for name, cause in causes.items()), why
    assert sources(me) == {"gnome", "programs"}
    assert "Could not read kde" in me.run("scan")


def test_a_command_that_hangs_is_given_up(me, pc, monkeypatch):
    pc.command("flatpak", "")
    monkeypatch.setattr(computer, "TIMEOUT", 0)
    assert "flatpak did not answer" in me.run("scan", status=1)


def test_the_user_s_own_desktop_file_wins(me, pc):
    pc.write(pc.root / "usr/share/applications/vlc.desktop", made_up.desktop("VLC"))
    pc.write(pc.root / "usr/share/applications/gimp.desktop", made_up.desktop("GIMP"))
    pc.write(".local/share/applications/vlc.desktop", "[Desktop Entry]\nHidden=true\n")
    me.run("scan")
    assert me.apps().keys() == {GIMP}


def test_steam_reads_the_latest_account_and_names_its_games(me, pc):
    other = pc.write(ACCOUNT.replace("1234", "99"), made_up.steam({570: 10}))
    os.utime(other, (1e9, 1e9))
    pc.write(ACCOUNT, made_up.steam({999999999: 10}))
    folders = f'"libraryfolders"\n{{\n"1"\n{{\n"path" "{pc.home.as_posix()}/games"\n}}\n}}\n'
    pc.write(f"{STEAM}/steamapps/libraryfolders.vdf", folders)
    manifest = '"AppState"\n{\n"appid" "999999999"\n"name" "Zz Quest"\n}\n'
    pc.write("games/steamapps/appmanifest_999999999.acf", manifest)
    me.run("scan")
    assert [(row["label"], row["seconds"]) for row in me.apps().values()] == [("Zz Quest", 600)]


def test_an_uninstalled_app_goes_but_a_failure_or_an_imported_list_loses_nothing(me, pc):
    me.take('cask "gimp"')
    pc.command("brew", 'cask "vlc"\ncask "firefox"')
    me.run("scan")
    pc.command("brew", "", status=1)
    me.run("scan", status=1)
    assert me.apps().keys() == {GIMP, VLC, FIREFOX}
    pc.command("brew", 'cask "vlc"')
    me.run("scan")
    assert me.apps().keys() == {GIMP, VLC}


def test_the_daily_scan_reads_what_was_scanned_when_it_is_due(me, pc, a_day_later):
    pc.write(GNOME, made_up.gnome(vlc=100))
    a_day_later()
    assert not me.home.exists()
    me.run("scan")
    pc.write(GNOME, made_up.gnome(vlc=150))
    pc.write(ACCOUNT, made_up.steam({570: 10}))
    pc.write(".bash_history", "git pull\n")
    scanning.refresh(me.home)
    assert me.seconds() == {VLC: 700}
    assert a_day_later() == []
    assert me.seconds() == {VLC: 1050}
    pc.write(GNOME, "<application-state>")
    assert [unread.source for unread in a_day_later()] == ["gnome"]
    assert (scanning.refresh(me.home), me.seconds()) == ([], {VLC: 1050})


def test_what_was_skipped_or_forgotten_does_not_come_back(me, pc, a_day_later):
    pc.write(GNOME, made_up.gnome(vlc=100))
    pc.write(ACCOUNT, made_up.steam({570: 10}))
    pc.write(".bash_history", "git pull\n")
    pc.write(".zsh_history", "rg x\n")
    me.run("scan", "--shell")
    me.run("scan", "--skip", "gnome")
    me.run("forget", "steam", "bash")
    me.take(made_up.steam({570: 1}))
    pc.write(GNOME, made_up.gnome(vlc=150))
    pc.write(".zsh_history", "rg x\nrg y\n")
    a_day_later()
    ripgrep = made_up.command("rg")
    assert figures(me) == {VLC: (700, None), "steam:570": (60, None), ripgrep: (None, 2)}


def test_a_source_forgotten_during_the_daily_scan_stays_away(me, pc, a_day_later, monkeypatch):
    pc.write(GNOME, made_up.gnome(vlc=100))
    me.run("scan")
    gather = gathering.gather
    monkeypatch.setattr(gathering, "gather", lambda r: (gather(r), me.run("forget", "--all"))[0])
    a_day_later()
    assert not sources(me)


def test_skipping_activitywatch_stops_following_it(me, activitywatch):
    me.run("scan")
    me.run("scan", "--skip", "activitywatch")
    assert [source["followed"] for source in me.json("sources")["sources"]] == [False]


def test_with_nothing_due_no_reader_is_loaded(me, pc):
    pc.write(GNOME, made_up.gnome(vlc=100))
    me.run("scan")
    code = (
        "import pathlib, sys; from peer.service import scanning;"
        "sys.modules['peer.usage.scan'] = None;"
        "scanning.refresh(pathlib.Path(sys.argv[1]));"
        "assert not {'peer.usage.readers', 'peer.usage.history', 'numpy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, me.home], check=True)


@pytest.mark.parametrize(("answer", "scanned"), [("y", {"gnome"}), ("n", set())])
def test_the_offer_is_made_once_and_only_at_a_terminal(me, pc, monkeypatch, answer, scanned):
    def offered():
        command = click.command()(lambda: scan.offer(me.home))
        return "Scan now?" in CliRunner().invoke(command, input=answer).output

    pc.write(GNOME, made_up.gnome(vlc=100))
    pc.write(".bash_history", "git pull\n")
    assert not offered()
    monkeypatch.setattr(scan, "_at_terminal", lambda: True)
    assert [offered(), offered()] == [True, False]
    assert sources(me) == scanned
