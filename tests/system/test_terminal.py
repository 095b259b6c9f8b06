"""Users' text stays text in any terminal and shell."""

import json
import os
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from ppmars import console, system

TEXTS = ["club", "Book club", "Ann's", "a&b|c>d;(e)", "$HOME `id`", '5" \\"disks\\', "9%!", "*"]

SHOW = """
import click
from ppmars import console

@click.command()
def show():
    click.echo("Zoë 李")
    console.print_table(["Name"], [["Zoë 李"]])
    console.print_columns([["Zoë 李", "1"]], ">")

console.Commands("test", "", {"show": "__main__:show"})(["show"])
"""


@pytest.mark.parametrize(
    ("encoding", "shown"), [("latin-1", b"Zo\xeb \\u674e"), ("ascii", b"Zo\\xeb \\u674e")]
)
def test_what_stdout_cannot_encode_is_spelt_out(encoding, shown):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    out = subprocess.check_output([sys.executable, "-c", SHOW], env=environment)
    # click takes ASCII for a terminal that was never set up, and gives it UTF-8.
    assert out.count(shown) + (encoding == "ascii") * out.count("Zoë 李".encode()) == 3


def test_nobody_is_asked_when_input_is_the_null_device():
    command = [sys.executable, "-c", "from ppmars import system; print(system.has_keyboard())"]
    assert subprocess.check_output(command, stdin=subprocess.DEVNULL).strip() == b"False"


@pytest.mark.skipif(system.WINDOWS, reason="Windows has no such terminals")
def test_a_terminal_has_a_keyboard(monkeypatch):
    near, far = os.openpty()
    with os.fdopen(near), os.fdopen(far) as terminal:
        monkeypatch.setattr(sys, "stdin", terminal)
        assert system.has_keyboard()


@click.command()
def greedy():
    raise MemoryError


def test_running_out_of_memory_is_no_traceback():
    program = console.Commands("test", "", {"greedy": f"{__name__}:greedy"})
    result = CliRunner().invoke(program, ["greedy"], catch_exceptions=False)
    assert (result.exit_code, "Memory ran out" in result.stderr) == (1, True)


def test_a_shell_hands_quoted_text_on_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "_in_powershell", lambda: False)
    (script := tmp_path / "arguments.py").write_text(
        "import json, sys; print(json.dumps(sys.argv))"
    )
    line = " ".join([f'"{sys.executable}"', f'"{script}"', *map(system.quote, TEXTS)])
    assert json.loads(subprocess.check_output(line, shell=True))[1:] == TEXTS


def test_common_names_are_quoted_alike_for_every_shell():
    quoted = [system.quote(text) for text in ("club", "Équipe", "Ann's club", "")]
    assert quoted == ["club", "Équipe", '"Ann\'s club"', '""']


def test_cmd_exe_gets_carets_where_double_quotes_would_expand(monkeypatch):
    monkeypatch.setattr(system, "WINDOWS", True)
    monkeypatch.setattr(system, "_in_powershell", lambda: False)
    assert system.quote("%PATH% & co") == '^"^%PATH^% ^& co^"'


def test_powershell_gets_single_quotes_where_double_ones_would_expand(monkeypatch):
    monkeypatch.setattr(system, "WINDOWS", True)
    monkeypatch.setattr(system, "_in_powershell", lambda: True)
    assert system.quote("Ann's $5") == "'Ann''s $5'"
