"""What `run` and `run.cmd` do: install into `.venv` what a command needs, and then run it there.

It needs only Python 3.11 to 3.13 with pip, so it imports nothing of ours. It installs with uv,
which unlike pip can swap the one dependency of libp2p that would need a compiler for a wheel.
"""

from __future__ import annotations  # so that an old Python gets as far as our message

import os
import sys
from pathlib import Path

WINDOWS = sys.platform == "win32"
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if WINDOWS else "bin")
PYTHON = SCRIPTS / ("python.exe" if WINDOWS else "python")

INSTALLS = {
    "product": ["--editable", "."],
    "research": ["--editable", ".[research]"],
    "baselines": ["--editable", ".[baselines]"],
    "dask": ["--editable", ".[dask]"],
    "dev": ["--editable", ".", "--group", "dev"],
}
_CALLS_FOR = {
    "research": {"evaluate", "attack", "audit", "--report"},
    "baselines": {"als", "--permissions"},
    "dask": {"--scheduler"},
}
"""The words of a `peer-sim` command that call for each extra."""


def needs(command: list[str]) -> list[str]:
    """Names in INSTALLS."""
    if command[0] not in ("peer", "edge-sp", "peer-sim"):
        return ["dev"]
    words = {word.strip() for each in command for word in each.replace("=", ",").split(",")}
    if command[0] != "peer-sim" or words & {"-h", "--help"}:
        return ["product"]
    return [extra for extra, calls in _CALLS_FOR.items() if words & calls] or ["product"]


def is_installed(name: str, project: bytes) -> bool:
    stamps = [VENV / f"installed-{each}" for each in (name, "dev")]
    return any(stamp.exists() and stamp.read_bytes() == project for stamp in stamps)


def install(name: str) -> None:
    import subprocess

    def call(*command: object) -> None:
        environment = os.environ | {"UV_SYSTEM_CERTS": "1"}
        if subprocess.call(list(map(str, command)), cwd=ROOT, env=environment, stdout=sys.stderr):
            sys.exit("The installation failed. Mend the cause above, and run this again.")

    print(f"Installing into {VENV} ...", file=sys.stderr, flush=True)
    uv = PYTHON.with_stem("uv")
    if not uv.exists():
        base = sys._base_executable  # outside any environment, which may have no pip
        call(base, "-m", "venv", "--without-pip", VENV)
        call(base, "-m", "pip", "--python", PYTHON, "install", "--quiet", "uv")
    call(uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", PYTHON, *INSTALLS[name])


def start(command: list[str]) -> None:
    os.environ["PATH"] = f"{SCRIPTS}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    if not WINDOWS:
        os.execvp(command[0], command)
    import shutil
    import signal
    import subprocess

    # Windows cannot replace a process, so we wait. The command hears Ctrl-C for itself.
    for each in (signal.SIGINT, signal.SIGBREAK):
        signal.signal(each, lambda *_: None)
    sys.exit(subprocess.call([shutil.which(command[0], path=SCRIPTS) or command[0], *command[1:]]))


def main(command: list[str]) -> None:
    if not command:
        print("usage: ./run COMMAND [ARGUMENT...]", file=sys.stderr)
        sys.exit(2)
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        sys.exit(f"ppmars needs Python 3.11 to 3.13, not {sys.version.split()[0]}. Install one.")
    project = (ROOT / "pyproject.toml").read_bytes()
    for name in needs(command):
        if not is_installed(name, project):
            install(name)
            (VENV / f"installed-{name}").write_bytes(project)
    try:
        start(command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}.")


if __name__ == "__main__":
    main(sys.argv[1:])
