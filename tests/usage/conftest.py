import json
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from peer.cli import main
from peer.usage import profile

START = datetime(2024, 3, 1, 10, tzinfo=UTC)


class Device:
    """The `peer` command on a home of its own."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.home = folder, folder / "home"

    def run(self, *arguments, status=0):
        environment = {"PPMARS_HOME": str(self.home)}
        result = CliRunner().invoke(
            main, list(map(str, arguments)), env=environment, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.stdout if "--json" in arguments and not status else result.output

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def file(self, content, name="usage.csv"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def take(self, content, *options, name="usage.csv"):
        self.run("import", self.file(content, name), *options)
        return self.apps()

    def refuse(self, content, *options):
        return self.run("import", self.file(content), *options, status=1)

    def apps(self):
        return {row["app"]: row for row in self.json("profile")["apps"]}

    def seconds(self):
        return {app: row["seconds"] for app, row in self.apps().items()}

    def profile(self):
        return profile.load(self.home)

    def stored(self):
        return b"".join(path.read_bytes() for path in sorted(self.home.rglob("*.json")))


@pytest.fixture
def me(tmp_path):
    return Device(tmp_path / "me")


@pytest.fixture
def twin(tmp_path):
    return Device(tmp_path / "twin")


@pytest.fixture
def export():
    """An ActivityWatch export of (second, duration, app) and (second, duration, status)."""

    def bucket(kind, host, created, events):
        listed = [
            {"timestamp": (START + timedelta(seconds=at)).isoformat(), "duration": n, "data": data}
            for at, n, data in events
        ]
        return {"type": kind, "hostname": host, "created": created, "events": listed[::-1]}

    def make(windows, afk=None, host="desk", key="app", created="2024-01-01T00:00:00Z"):
        shown = [(at, n, {"app": "Label", key: app, "title": "SECRET"}) for at, n, app in windows]
        web = [(0, 999, {"url": "https://SECRET.example", "app": "tab"})]
        buckets = {
            f"window {host}": bucket("currentwindow", host, created, shown),
            "web": bucket("web.tab.current", host, created, web),
        }
        if afk is not None:
            present = [(at, n, {"status": status}) for at, n, status in afk]
            buckets[f"afk {host}"] = bucket("afkstatus", host, created, present)
        return {"buckets": buckets}

    return make
