import json
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from peer.usage import profile
from ppmars.errors import Failure


def test_only_time_at_the_keyboard_counts_however_afk_events_overlap(me, export):
    afk = [(0, 60, "not-afk"), (0, 100, "not-afk"), (100, 400, "afk"), (100, 300, "afk")]
    afk += [(500, 20, "not-afk"), (600, 10, "not-afk")]
    me.take(export([(0, 150, "a.exe"), (150, 300, "LockApp.exe"), (450, 500, "b.exe")], afk))
    assert me.seconds() == {"a": 100, "b": 30}
    assert b"secret" not in me.stored().lower()


def test_short_gaps_are_filled_and_an_app_s_events_are_one_launch(me, export):
    apps = me.take(export([(0, 10, "a"), (13, 0, "a"), (17, 10, "b"), (100, 10, "a")]))
    assert [(row["seconds"], row["launches"]) for row in apps.values()] == [(25, 2), (12, 1)]


def test_coming_back_the_next_day_is_a_launch(me, export):
    assert me.take(export([(0, 10, "a"), (600, 10, "a"), (86400, 10, "a")]))["a"]["launches"] == 2


def test_android_is_keyed_by_package_with_duplicates_merged_and_no_filling(me, export):
    events = [(0, 10, "org.x.a"), (0, 10, "org.x.a"), (5, 10, "org.x.a"), (17, 3, "org.x.b")]
    apps = me.take(export(events, host="unknown", key="package"))
    assert me.seconds() == {"org.x.a": 15, "org.x.b": 3}
    assert apps["org.x.a"]["label"] == "Label"


def test_exports_that_overlap_within_a_day_equal_one_whole(me, twin, export):
    events = [(100 * n, 90, "abc"[n % 3]) for n in range(30)]
    me.take(export([*events[:20], (2000, 7, "c")]))  # the last one was still going on
    me.take(export(events[10:]), name="later.json")
    assert me.take(export(events[10:])) == twin.take(export(events))


def test_devices_add_up_and_synced_copies_do_not(me, export):
    one = export([(0, 100, "org.x.a")])
    one["buckets"]["window-synced-from-desk"] = one["buckets"]["window desk"]
    me.take(one)
    me.take(export([(0, 100, "org.x.a")], afk=[(0, 10, "not-afk")], host="laptop"))
    for created in ("2024-01-01T00:00:00.123456789Z", "2024-02-02T00:00:00Z"):
        me.take(export([(0, 1000, "org.x.a")], host="unknown", key="package", created=created))
    assert me.seconds() == {"org.x.a": 2110}


CHANGING = [(1000 + 300 * n, 300, ("org.x.a", "org.x.b")[n % 2]) for n in range(4)]


@pytest.mark.parametrize(
    ("windows", "afk", "seconds"),
    [
        pytest.param(CHANGING, [], [600, 600], id="the watcher stopped"),
        pytest.param(CHANGING, [(5000, 10, "not-afk")], [600, 600], id="and came back"),
        pytest.param(CHANGING, [(100, 3000, "afk")], [0, 0], id="it saw nobody"),
        pytest.param(CHANGING[:2], [], [0, 0], id="one window came up by itself"),
        pytest.param(CHANGING[::2] * 2 + [(2200, 9, "org.x.a")], [], [0], id="one app woke up"),
        pytest.param([*CHANGING, (2200, 30_000, "org.x.a")], [], [600, 600], id="then night came"),
    ],
)
def test_time_with_no_afk_record_is_use_only_while_windows_change(
    me, export, windows, afk, seconds
):
    me.take(export(windows, [(0, 100, "not-afk"), *afk]))
    assert list(me.seconds().values()) == seconds


def test_a_hidden_app_is_no_sign_that_windows_changed(me, twin, export):
    me.take(export(CHANGING, [(0, 100, "not-afk")]))
    me.run("hide", "org.x.b")
    twin.take(export(CHANGING[::2], [(0, 100, "not-afk")]))
    assert me.seconds()["org.x.a"] == twin.seconds()["org.x.a"]


@pytest.mark.parametrize(
    ("unlocks", "seconds"),
    [([0], 600), ([11], 600), ([0, 700], 600), ([0, 300], 0), ([0, 611], 0), ([], 0)],
)
def test_two_events_of_no_length_are_use_unless_an_unlock_parts_them(me, export, unlocks, seconds):
    data = export([(10, 0, "org.x.a"), (610, 0, "org.x.a")], host="unknown", key="package")
    events = export([(at, 0, "") for at in unlocks])["buckets"]["window desk"]["events"]
    data["buckets"]["unlocks"] = {
        "type": "os.lockscreen.unlocks",
        "hostname": "unknown",
        "events": events,
    }
    me.take(data)
    assert me.seconds() == {"org.x.a": seconds}


def test_a_phone_s_new_bucket_continues_its_old_one(me, export):
    events = [(1000 * n, 100, "org.x.a") for n in range(6)]
    me.take(export(events[:4], host="unknown", key="package"))
    me.take(export(events[2:], host="Pixel", key="package", created="2024-03-02T00:00:00Z"))
    assert me.seconds() == {"org.x.a": 600}


def test_a_cut_off_export_is_refused(me, export):
    assert "incomplete" in me.refuse(json.dumps(export([(0, 1, "a")]))[:-20])
    assert not me.home.exists()


def clipped(events, start):
    for n, event in enumerate(events):
        began = datetime.fromisoformat(event["timestamp"])
        if (end := began + timedelta(seconds=event["duration"])) >= start:
            began = max(began, start)
            at = began.isoformat().replace("+00:00", "Z")
            yield event | {"id": n, "timestamp": at, "duration": (end - began).total_seconds()}


class Server(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.buckets, self.asked, self.status, self.key = {}, [], 200, None


class Handler(BaseHTTPRequestHandler):
    """As aw-server-rust answers: see its bucket.rs, apikey.rs, hostcheck.rs and datastore.rs."""

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        server.asked.append(self.path)
        extras = {
            "client": "test",
            "data": {},
            "metadata": {},
            "events": None,
            "last_updated": None,
        }
        body = {name: b | extras | {"id": name} for name, b in server.buckets.items()}
        if (parts := address.path.split("/"))[-1] == "events":
            (start,) = parse_qs(address.query).get("start", ["1970-01-01T00:00:00Z"])
            events = server.buckets[unquote(parts[-2])]["events"]
            body = list(clipped(events, datetime.fromisoformat(start)))
        status, sent = server.status, self.headers.get("Authorization", "").encode("latin-1")
        if server.key and sent != f"Bearer {server.key}".encode():
            status = 401
        if self.headers["Host"].partition(":")[0] not in ("127.0.0.1", "localhost"):
            status = 400
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def start():
        servers.append(server := Server())
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_server_is_followed_until_it_is_forgotten(me, export, serve, monkeypatch):
    server, proxy = serve(), serve()
    for variable in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.server_port}")
    for variable in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(variable, raising=False)
    server.buckets = export([(0, 20, "a")])["buckets"]
    me.run("import", "--activitywatch", "--port", server.server_port)
    me.run("unhide", "--unlisted")
    assert me.profile().trust == {"a": 0}

    server.buckets = export([(0, 400, "a"), (86400, 400, "a"), (172800, 400, "a")])["buckets"]
    profile.refresh(me.home)
    assert (me.seconds(), me.profile().trust) == ({"a": 1200}, {"a": 1})
    assert server.asked[-1].endswith("?start=2024-02-29T10%3A00%3A00%2B00%3A00")
    assert not any("web" in path for path in server.asked)
    assert proxy.asked == []

    me.run("forget", "desk")
    server.asked.clear()
    profile.refresh(me.home)
    assert (server.asked, me.apps()) == ([], {})


def test_a_redirect_is_not_followed_and_a_failed_refresh_keeps_the_history(me, export, serve):
    server = serve()
    server.buckets = export([(0, 20, "a")])["buckets"]
    me.run("import", "--activitywatch", "--port", server.server_port)
    server.status = 302
    with pytest.raises(Failure, match="302"):
        profile.refresh(me.home)
    assert "/elsewhere" not in server.asked
    assert me.seconds() == {"a": 20}


@pytest.mark.parametrize("key", ["k3y", "a b%20&c:#!", "clé-ключ"])
def test_an_api_key_is_sent_as_it_is(me, export, serve, monkeypatch, key):
    server = serve()
    server.buckets, server.key = export([(0, 20, "a")])["buckets"], key
    command = "import", "--activitywatch", "--port", server.server_port
    assert "ACTIVITYWATCH_API_KEY" in me.run(*command, status=1)
    for wrong, cause in [("other", "refuses this API key"), ("a\nb", "line break")]:
        monkeypatch.setenv("ACTIVITYWATCH_API_KEY", wrong)
        assert cause in me.run(*command, status=1)
    monkeypatch.setenv("ACTIVITYWATCH_API_KEY", key)
    me.run(*command)
    assert me.seconds() == {"a": 20}


def test_an_imported_file_is_not_followed(me, export):
    me.take(export([(0, 20, "a")]))
    assert me.json("sources")["sources"][0]["followed"] is False


def test_the_local_server_is_this_computer_under_any_name(me, export, serve):
    server = serve()
    server.buckets = export([(0, 200, "a")], host="old-name")["buckets"]
    synced = export([(0, 30, "a")], host="other")["buckets"]["window other"]
    server.buckets["window-synced-from-other"] = synced
    me.run("import", "--activitywatch", "--port", server.server_port)
    me.take("app,seconds\na,150\n", "--device", "this-computer")
    assert me.seconds() == {"a": 230}
