import os
import subprocess
import sys

import pytest

from peer.usage import choices, profile, store
from peer.usage.readers.limits import MAX_JSON, MAX_OTHER

FIREFOX, CHROME = "org.mozilla.firefox", "com.android.chrome"


def phone(*apps):
    def block(series, times):
        rows = (
            f'package={app} totalTimeUsed="{time}" lastTimeUsed="2024-{last} 10:00:00" '
            "appLaunchCount=4\n"
            for app, (time, last) in times.items()
            if app in apps
        )
        return f"In-memory {series} stats\n" + "".join(rows)

    monthly = {FIREFOX: ("02:00", "01-01"), CHROME: ("90:00:00", "06-01")}
    asks = (f" Package [{app}] (1):\n  requested permissions:\n   x.{app}\n" for app in apps)
    text = block("monthly", monthly) + block("yearly", {FIREFOX: ("03:00", "01-01")})
    return f"user=0\n{text}Packages:\n{''.join(asks)}"


@pytest.mark.parametrize("source", ["desktop", "phone", "table"])
def test_hiding_an_app_equals_never_having_had_it(me, twin, export, source):
    """Chrome is Firefox's rival, splits its launches, takes its gaps, and is used months later."""

    def history(*apps):
        events = [(n * 43, 40, (FIREFOX, CHROME)[n % 2]) for n in range(20)] + [(1e7, 900, CHROME)]
        rows = [(FIREFOX, "2024-01-01", 3), (CHROME, "2024-06-01", 900)]
        return {
            "desktop": export([event for event in events if event[2] in apps]),
            "phone": phone(*apps),
            "table": "app,date,minutes,permissions\n"
            + "".join(f"{app},{day},{n},CAMERA\n" for app, day, n in rows if app in apps),
        }[source]

    never = twin.take(history(FIREFOX))[FIREFOX]
    before = me.take(history(FIREFOX, CHROME))
    assert before[FIREFOX]["cb"] != never["cb"]

    me.run("hide", "Google Chrome")
    assert me.apps()[FIREFOX] == never
    assert me.profile().trust == twin.profile().trust
    assert me.profile().permissions == twin.profile().permissions
    assert me.profile().excluded == {FIREFOX, CHROME}

    me.run("unhide", "chrome.exe")
    assert me.apps() == before


def test_what_an_index_says_of_a_hidden_app_stays(me):
    me.take(f"app,permissions\n{CHROME},a.PUBLIC\n", name="index.csv")
    me.take(phone(CHROME))
    me.run("hide", CHROME)
    assert me.profile().permissions == {CHROME: {"a.PUBLIC"}}


def test_sensitive_apps_start_hidden_and_a_choice_outlasts_imports(me):
    table = "app,minutes,category\nTinder,50,\nsteps,50,Health & Fitness\nFirefox,50,\n"
    me.take(table)
    assert me.profile().trust == {FIREFOX: 1}
    assert "Hidden, and in no computation:\n  Health: steps\n  Dating: Tinder" in me.run("profile")
    assert me.json("unhide", "tinder") == {"unhidden": ["com.tinder"]}
    me.run("hide", "firefox")
    me.run("forget", "--all")
    assert b"steps" not in me.stored()
    me.take(table)
    assert me.profile().trust == {"com.tinder": 1}


def test_hiding_a_stranger_is_allowed_but_a_typo_is_not(me):
    me.take("app,minutes\nFirefox,50\n")
    assert "Did you mean firefox?" in me.run("hide", "firefx", status=1)
    assert "not among your apps" in me.run("hide", "org.x.unwanted")
    assert me.profile().excluded == {FIREFOX, "org.x.unwanted"}
    assert "peer profile" in me.run("unhide", "nothing", status=1)


def test_an_overview_left_by_a_kill_cannot_show_a_hidden_app(me):
    me.take("app,minutes\nFirefox,50\nChrome,50\n")
    stale = (me.home / choices.OVERVIEW).read_bytes()
    me.run("hide", "Firefox")
    for content in (stale, b"damaged"):
        (me.home / choices.OVERVIEW).write_bytes(content)
        assert [app.app for app in store.overview(me.home).apps if not app.hidden] == [CHROME]


def test_sources_are_listed_and_forgotten(me):
    me.take("app,minutes\na,50\n", name="phone.csv")
    me.take("app,minutes\nonly-here,50\n", name="laptop.csv")
    assert "laptop" in me.run("sources")
    assert "peer sources" in me.run("forget", "laptop", "nope", status=1)
    assert me.json("forget", "Laptop") == {"forgotten": ["laptop"]}
    assert me.seconds() == {"a": 3000}
    assert b"only-here" not in me.stored()
    assert {path.stat().st_mode & 0o077 for path in me.home.rglob("*")} == {0}


def test_nothing_imported(me):
    assert me.profile() == profile.Profile({}, frozenset(), {})
    profile.refresh(me.home)
    assert "peer import" in me.run("profile")
    assert me.json("profile")["apps"] == []
    me.run("import", status=2)
    assert "No such file" in me.run("import", me.folder / "absent", status=1)
    assert not me.home.exists()


def test_an_unchanged_profile_is_not_read_again(me):
    me.take("app,minutes\na,50\n")
    assert me.profile() is me.profile()


def test_names_stay_text(me):
    me.take("app,minutes\n[red]a\x1b]0;x\x07\u202e[/red],50\n")
    me.run("unhide", "--unlisted")
    output = me.run("profile")
    assert "[red]a]0;x[/red]" in output
    assert "██████" in output


def test_a_long_name_stays_whole_and_the_profile_fits_the_terminal(me, monkeypatch):
    monkeypatch.setattr("ppmars.console.width", lambda: 80)
    long = "org.example." + "long" * 12
    me.take(f"app,minutes\n{long},90\norg.example.short,60\n")
    me.run("unhide", "--unlisted")
    heading, name, figures, short = me.run("profile").splitlines()[:4]
    assert name == long
    assert len(heading) == len(figures) == len(short) == 80


def test_the_privacy_preference_is_shown(me):
    me.take("app,minutes,permissions\n" + "".join(f"a{n},50,CAMERA\n" for n in range(9)))
    me.run("unhide", "--unlisted")
    assert me.json("profile")["privacy_preference"]["camera"] == 1
    assert "Privacy preference" in me.run("profile")


@pytest.mark.parametrize(("start", "limit"), [('{"buckets":', MAX_JSON), ("app,", MAX_OTHER)])
def test_an_input_past_the_limit_is_refused(me, start, limit):
    os.truncate(path := me.file(start), limit + 1)
    assert f"limit of {limit >> 20} MiB" in me.run("import", path, status=1)


def test_the_node_s_calls_import_nothing_heavy(me):
    me.take("app,minutes\nFirefox,50\n")
    code = (
        "import sys, pathlib, peer.usage.profile, peer.usage.readers.aw_server;"
        "assert peer.usage.profile.load(pathlib.Path(sys.argv[1])).trust;"
        "assert not {'numpy', 'rich', 'python_calamine'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, me.home], check=True)
