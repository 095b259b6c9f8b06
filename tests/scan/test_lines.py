"""Text with no signature: lists of names, and shell history without dates."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scan.made_up import CHROME, FIREFOX, VLC, command, figures

from peer.usage.readers.command_lines import programs


@pytest.mark.parametrize(
    "text",
    [
        "Firefox\nVLC\nGoogle Chrome\n",
        "firefox\r\n\r\n  vlc  \r\ngoogle chrome",
        "firefox\nvlc media player\nchrome\n",
        "My apps:\n- Firefox\n- VLC # films\n- [x] Google Chrome\n",
        "# What I use\n\n1. Firefox\n2) VLC\n• Google Chrome\n",
        'App\n"Firefox",,\nVLC,,\n,,\nGoogle Chrome,,\n',
        "Firefox\nvlc.exe\ncom.android.chrome\nFirefox\n",
        "Firefox\nVLC\nGoogle\u00a0Chrome\n".encode("utf-16"),
    ],
)
def test_a_typed_list_says_that_i_use_the_apps(me, text):
    assert {app: row["trust"] for app, row in me.take(text).items()} == dict.fromkeys(
        [FIREFOX, VLC, CHROME], 1
    )


def test_an_unknown_name_in_a_list_starts_hidden(me):
    rows = me.take("Firefox\nZz Club, Members & Friends\nVLC\n")
    assert [row["label"] for row in rows.values() if row["hidden"]] == [
        "Zz Club, Members & Friends"
    ]


def test_printed_identifiers_are_only_installed(me):
    rows = me.take("org.mozilla.firefox\norg.videolan.VLC\n")
    assert {app: row["trust"] for app, row in rows.items()} == {FIREFOX: 0.5, VLC: 0.5}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Firefox\nVLC\nGIMP\nTOKEN=SECRET\n", "line 4 is not an app's name"),
        ("Firefox\n/home/SECRET/notes\n", "line 2 is not an app's name"),
        ("Firefox\nSECRET@example.org\n", "line 2 is not an app's name"),
        ("Dear all\nsee you on Monday\n", "no line names a known app"),
        ("Firefox,30\nVLC,20\n", "app"),
        ("Firefox 30 min\nVLC\nGIMP 2h\n", "line 1 has an amount"),
        ("Firefox\n" * 10_001, "10,000 lines"),
    ],
    ids=lambda value: value[:20],
)
def test_other_text_is_not_taken_for_a_list(me, text, cause):
    assert cause in me.refuse(text)
    assert not me.stored()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("copy.txt", "ls\ngit pull\nhunter2SECRET\ncd SECRET\ngit commit -m SECRET\n"),
        (".bash_history", "git\nhunter2SECRET\nzzSECRET\ngit\n"),
        ("history.txt", "    1  git pull\n    2  hunter2SECRET\n    3  cd x\n    4  git log\n"),
        ("h", "  1  2026-05-28 20:26:40 git pull\n  2  2026-05-28 20:27:00 git log SECRET\n"),
    ],
)
def test_history_without_dates_keeps_only_known_programs(me, name, text):
    me.take(text, name=name)
    assert figures(me) == {command("git"): (None, 2)}
    assert b"secret" not in me.stored().lower()


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("a x | b && c; d || e &", "a b c d e"),
        ('a \'x | y\' "p; \\" q" z\\;w', "a"),
        ("sudo -E -u root X=1 time /usr/bin/a b", "a"),
        ("X='p q' a 2>&1 >out | \\b", "a b"),
        ("a $(b x) y; (c)", "a b c"),
        ("./a; bin/b; ~/bin/c", "c"),
        ("a # then | b", "a"),
        ("a \\\n b\nc", "a c"),
        ("a <<EOF\nb\nEOF", "a"),
        ("if a; then b; fi", "a b fi"),
    ],
)
def test_the_programs_of_a_line(line, found):
    assert list(programs(line)) == found.split()


@given(st.text("ab '\"\\`|&;()<>#=$\n"), st.booleans())
def test_any_line_gives_only_parts_of_itself(line, powershell):
    assert all(set(name) <= {*line, " "} for name in programs(line, powershell=powershell))
