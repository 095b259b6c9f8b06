"""The background node is a real process. Commands that end by themselves run in this one."""

import logging
import os
import shlex
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
from commands.conftest import family, opened

from peer.service import background, resident, scanning
from peer.service.background import Background
from peer.service.groups import Groups
from peer.service.requests import Consent, Join, Network
from ppmars import storage, system
from ppmars_transport import lan
from simulation.harness.lab import LOOPBACK

__all__ = ["family"]

pytestmark = pytest.mark.skipif(system.WINDOWS, reason="tests/system/test_wine.py runs it there")


@pytest.fixture(autouse=True)
def stopped_at_the_end(tmp_path, user):
    yield
    for folder in tmp_path.glob("*/background"):
        Background(folder.parent).stop()


def until(condition):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def node(family, name="ann"):
    return Background(family.home(name))


def report(family, name="ann"):
    return storage.load(node(family, name).report_file, background.Report)


def log(family, name="ann"):
    return node(family, name).log_file.read_text("utf-8")


def is_served(family, group, name="ann"):
    with family.at_home(name):
        return Groups(family.home(name)).is_served(group)


def test_it_serves_groups_as_they_come_break_and_go(family):
    family.enter("ann")
    family.enter("ann", group="broken")
    state = family.home("ann") / "groups" / "broken" / "group.json"
    whole = state.read_bytes()
    state.write_text("{")

    started = family.peer("ann", "start", *LOOPBACK)
    assert (started["running"], started["at_login"], started["groups"]) == (
        True,
        False,
        ["hobbies"],
    )
    assert "damaged" in started["problems"]["broken"]
    pid = report(family).pid
    assert os.getsid(pid) == pid
    assert "broken is not online" in family.text("ann", "start", *LOOPBACK)

    # With no terminal open, it lets a friend in.
    family.enter("ben", family.invite("ann", "--group", "hobbies"))
    assert len(family.peer("ann", "members", "--group", "hobbies")["members"]) == 2

    # `peer join` has nothing to do for a group that is served.
    address = family.peer("ann", "join", "--group", "hobbies", *LOOPBACK)["address"]
    assert address.startswith("/ip4/127.0.0.1/")
    assert f"hobbies: Online at {address}" in log(family)

    state.write_bytes(whole)
    family.join("ann", group="later")
    family.online("ann")
    family.awaits("ann", "You may close this terminal")
    assert family.stop("ann") == 0
    until(lambda: "later: Online at /ip4/127.0.0.1/" in log(family))

    family.peer("ann", "leave", "--group", "later", "--yes")
    until(lambda: report(family).online == ["broken", "hobbies"])
    assert not list(family.home("ann").glob("groups/later/*.json"))
    assert report(family).pid == pid
    assert log(family).count("hobbies: Online") == log(family).count("damaged") == 1

    # Nor does a request that was already on its way found the group anew.
    with family.at_home("ann"):
        late = Join("later", Network(lan.LOOPBACK, False), background=True)
        Groups(family.home("ann")).serve(late, print)
    assert [each["group"] for each in family.peer("ann", "status")["groups"]] == report(
        family
    ).online

    assert family.peer("ann", "stop")["running"] is False
    assert "peer start" in family.error("ann", "members", "--group", "hobbies")
    assert "No background node" in family.text("ann", "stop")
    assert "Traceback" not in log(family)


def test_it_and_a_terminal_hand_a_group_back_and_forth(family):
    family.join("ann")
    family.online("ann")
    assert family.peer("ann", "start", *LOOPBACK)["groups"] == ["hobbies"]
    family.kill("ann")
    until(lambda: "hobbies: Online" in log(family))

    # Other options than its own are obeyed for as long as that `peer join` runs.
    with socket.create_server(("127.0.0.1", 0)) as free:
        listen = f"/ip4/127.0.0.1/tcp/{free.getsockname()[1]}"
    with opened(family.folder, flags=("--no-discovery", "--listen", listen)) as other:
        other.join("ann")
        assert other.online("ann").startswith(listen)
        assert not is_served(family, "hobbies")
        family.peer("ann", "stop")
        assert family.peer("ann", "members")["members"][0]["online"]

    # A fixed port stays with the group that has it, and the other group finds another.
    family.enter("ann", group="art")
    started = family.peer("ann", "start", "--no-discovery", "--listen", listen)
    assert (started["groups"], started["problems"]) == (["art", "hobbies"], {})
    assert f"hobbies: Online at {listen}/" in log(family)


def test_it_takes_an_edge_outlasts_an_eviction_and_keeps_its_options(family, monkeypatch):
    family.enter("ann")
    family.peer("ann", "start", "--edge", family.edge(), *LOOPBACK)
    assert len(family.state("ann").group.edges) == 1

    # A friend's node follows its request to join, and later a new invite after an eviction.
    family.enter("ben", family.invite())
    family.peer("ben", "start", *LOOPBACK)
    until(lambda: family.status("ben")["members"] == 2)
    family.peer("ann", "evict", "ben")
    until(lambda: "no longer in hobbies" in report(family, "ben").problems.get("hobbies", ""))
    family.join("ben", "--invite", family.invite())
    family.online("ben")
    until(lambda: family.status("ann")["members"] == 2)
    family.stop("ben")
    until(lambda: is_served(family, "hobbies", "ben"))
    assert all(each["online"] for each in family.peer("ben", "members")["members"])

    given, asked = node(family).network(), []
    monkeypatch.setattr(
        Background, "start", lambda _, network, **__: asked.append(network) or report(family)
    )
    family.peer("ann", "start")
    assert asked == [given]


def test_a_member_from_the_first_release_does_not_vote_until_it_agrees(family):
    shutil.copytree(Path(__file__).parents[1] / "commands/release-0.1/ben", family.home("ann"))

    def agrees():
        with family.at_home("ann"):
            groups = Groups(family.home("ann"))
            return groups.ask(Consent(groups.chosen(None)))

    assert "will not vote until you agree" in family.text("ann", "start", *LOOPBACK)
    assert family.peer("ann", "start", *LOOPBACK)["groups"]
    assert not agrees()
    family.text("ann", "start", "--yes", *LOOPBACK)
    assert agrees()


def test_join_offers_it_once_and_the_login_entry_runs_it(family, user):
    def join_at_a_terminal(answer, last_words):
        near, far = os.openpty()
        with ExitStack() as stack, family.at_home("ann"):
            stack.callback(os.close, near)
            command = [system.program("peer"), "join", *LOOPBACK]
            child = stack.enter_context(
                subprocess.Popen(command, stdin=far, stdout=far, stderr=far)
            )
            stack.callback(child.terminate)
            os.close(far)
            os.write(near, answer)
            shown = b""
            while last_words not in shown:
                shown += os.read(near, 4096)
        return shown.decode()

    family.enter("ann")
    scanning.decline(family.home("ann"))
    assert "whenever you log in?" in join_at_a_terminal(b"y\n", b"You may close")
    until(lambda: "hobbies: Online at /ip4/127.0.0.1/" in log(family))
    assert node(family).network() == Network(lan.LOOPBACK, False)
    assert node(family).was_offered()

    # The user logs out and in. A second start, as by a second login, ends at once with 0.
    os.kill(report(family).pid, signal.SIGTERM)
    until(lambda: not node(family).is_running())
    [entry] = user.glob(".config/systemd/user/*.service")
    command = shlex.split(entry.read_text().partition("ExecStart=")[2].splitlines()[0])
    with subprocess.Popen(command, env={"HOME": str(user)}, cwd="/") as logged_in:
        try:
            until(lambda: log(family).count("hobbies: Online") == 2)
            assert subprocess.run(command, env={"HOME": str(user)}, timeout=90).returncode == 0
            assert "no longer starts" in family.text("ann", "stop")
            assert logged_in.wait(30) == 0
        finally:
            logged_in.kill()
    assert not entry.exists()


@pytest.mark.parametrize("may_ask", [True, False])
def test_a_no_is_remembered_and_a_script_is_not_asked(monkeypatch, may_ask):
    from peer.cli import background as cli
    from peer.service.api import Api

    asked = []
    monkeypatch.setattr(cli, "_at_terminal", lambda: True)
    monkeypatch.setattr("click.confirm", lambda question, **_: asked.append(question))
    for _ in range(2):
        cli.offer(Api(), Network(lan.LOOPBACK, False), may_ask=may_ask)
    assert len(asked) == may_ask
    assert not Api().background.is_running()


def test_a_refused_login_entry_starts_nothing(family, user):
    (user / "no-bus").touch()
    assert "Failed to connect to bus" in family.error("ann", "start", "--at-login", *LOOPBACK)
    assert (node(family).is_running(), node(family).network()) == (False, None)


def test_a_node_that_cannot_start_leaves_no_login_entry(family, monkeypatch):
    monkeypatch.setattr(system, "windowless_python", lambda: Path(shutil.which("false")))
    assert "did not start" in family.error("ann", "start", "--at-login", *LOOPBACK)
    assert (node(family).at_login(), node(family).network()) == (False, None)


def test_a_frozen_node_is_stopped_all_the_same(family, monkeypatch):
    assert "no group online yet" in family.text("ann", "start", *LOOPBACK)
    process = psutil.Process(report(family).pid)
    process.suspend()
    monkeypatch.setattr(background, "_STOPPING", 1.5)
    try:
        assert family.peer("ann", "stop")["running"] is False
        until(lambda: not process.is_running())
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def test_the_log_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "captureWarnings", lambda _: None)
    resident.keep_log(tmp_path / "node.log")
    for n in range(2000):
        resident.log.info("%s %d", "x" * 1000, n)
    logging.root.handlers[0].close()
    assert sum(each.stat().st_size for each in tmp_path.glob("node.log*")) <= 2 * resident.LOG_BYTES
    assert (tmp_path / "node.log").read_text().endswith(" 1999\n")
