"""The installed commands as separate processes, each with a home of its own."""

import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent
LOOPBACK = ["--listen", "/ip4/127.0.0.1/tcp/0", "--no-discovery"]


class Lab:
    """Starts processes, and ends exactly those that it started."""

    def __init__(self, folder, flags=LOOPBACK):
        self.folder, self.flags = Path(folder), flags
        self.running, self.addresses, self.prefixes = {}, {}, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.running):
            self.stop(name, signal.SIGKILL)

    def _launch(self, name, program, *arguments, **options):
        return subprocess.Popen(
            [*self.prefixes.get(name, ()), BIN / program, *map(str, arguments)],
            env=os.environ | {"PPMARS_HOME": str(self.folder / name)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            **options,
        )

    def run(self, name, *arguments, program="peer"):
        """The exit status, stdout and stderr of a command that ends by itself."""
        with self._launch(name, program, *arguments, stderr=subprocess.PIPE) as process:
            try:
                out, err = process.communicate(timeout=120)
            finally:
                process.kill()
        assert "Traceback" not in err, err
        return process.returncode, out, err

    def json(self, name, *arguments):
        status, out, err = self.run(name, *arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    def error(self, name, *arguments, **options):
        status, out, err = self.run(name, *arguments, **options)
        assert (status, out) == (1, ""), err
        return err

    def load(self, name, minutes):
        path = self.folder / f"{name}.csv"
        path.write_text("app,minutes\n" + "".join(f'"{a}",{m}\n' for a, m in minutes.items()))
        self.json(name, "import", path)

    def start(self, name, program, *arguments):
        with (self.folder / f"{name}.log").open("a") as log:
            self.running[name] = self._launch(
                name, program, *arguments, *self.flags, "--json", stderr=log
            )

    def online(self, name):
        stdout = self.running[name].stdout
        assert select.select([stdout], [], [], 120)[0], self.log(name)
        line = stdout.readline()
        assert line, self.log(name)
        event = json.loads(line)
        assert event["event"] == "online"
        self.addresses[name] = event["address"]
        return event["address"]

    def edge(self, *arguments):
        self.start("edge", "edge-sp", "serve", *arguments)
        return self.online("edge")

    def join(self, name, *arguments, group="hobbies"):
        self.start(name, "peer", "join", "--group", group, "--name", name, *arguments)

    def group(self, usage, *arguments):
        """Everyone in `usage` online in one group, which the first of them founds."""
        founder, *others = usage
        for name, minutes in usage.items():
            self.load(name, minutes)
        self.join(founder, *arguments)
        self.online(founder)
        for name in others:
            self.join(name, "--invite", self.json(founder, "invite")["invite"], *arguments)
        for name in others:
            self.online(name)

    def stop(self, name, how=signal.SIGTERM):
        with self.running.pop(name) as process:
            process.send_signal(how)
            return process.wait(60)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()
