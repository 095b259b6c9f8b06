"""How long `peer scan --shell` takes with every sample of a folder in its place.

python tests/scan/benchmark.py FOLDER [LINES_OF_BASH_HISTORY]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from scan.made_up import GNOME, KDE, STEAM, MadeUp, Registry

FILES = {
    "gnome/application_state": GNOME,
    "kde/database": KDE,
    "steam/localconfig.vdf": f"{STEAM}/userdata/1/config/localconfig.vdf",
    "vscode/extensions.json": ".vscode/extensions/extensions.json",
    "shell_history/bash_history": ".bash_history",
    "shell_history/zsh_history": ".zsh_history",
    "shell_history/fish_history": ".local/share/fish/fish_history",
    "shell_history/atuin_history.db": ".local/share/atuin/history.db",
    "shell_history/ConsoleHost_history.txt": (
        ".local/share/powershell/PSReadLine/ConsoleHost_history.txt"
    ),
}
COMMANDS = {
    "winget": "winget_export/export_2025.json",
    "mdfind": "macos_spotlight/made_up_mdls.txt",
    "brew": "brewfile/dumped/Brewfile",
    "flatpak": "flatpak/list_6_columns.txt",
    "apt-mark": "apt/showmanual_raspberry_pi.txt",
}


def scan(samples, root):
    from peer.cli import main
    from peer.usage.scan.computer import Computer

    pc = MadeUp(root)
    pc.registry = Registry(*samples.glob("windows_*/*.reg"))
    Computer.this = pc.computer
    main(["scan", "--shell"])


def measure(samples, root, history_lines):
    pc = MadeUp(root)
    for sample, place in FILES.items():
        pc.write(place, (samples / sample).read_bytes())
    for name, sample in COMMANDS.items():
        pc.command(name, (samples / sample).read_text("utf-8"))
    shutil.copytree(samples / "macos_applications", pc.home / "Applications")
    shutil.copytree(samples / "desktop_files", pc.home / ".local/share/applications")
    if history_lines:
        lines = (f'git commit -m "fix {n}" && rg x{n} | fzf' for n in range(history_lines))
        pc.write(".bash_history", "\n".join(lines))
    runs = []
    for n in range(5):
        started, before = time.perf_counter(), sum(os.times()[2:4])
        done = subprocess.run(
            [sys.executable, __file__, "--once", samples, root],
            env=os.environ | {"PPMARS_HOME": str(root / f"stored-{n}")},
            capture_output=True,
            text=True,
            check=True,
        )
        runs.append((sum(os.times()[2:4]) - before, time.perf_counter() - started))
    print(done.stdout, done.stderr, sep="")
    print("Best of 5: {:.2f} s of CPU, {:.2f} s in all".format(*map(min, zip(*runs, strict=True))))


if sys.argv[1] == "--once":
    scan(*map(Path, sys.argv[2:]))
else:
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(sys.argv[1]), Path(folder), int(sys.argv[2]) if sys.argv[2:] else 0)
