"""Commands reach the node, nobody else does, and a command tells a stranger nothing."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
import trio
from trio.to_thread import run_sync

from ppmars import channel, storage
from ppmars.channel import Door, Line, NotRunning
from ppmars.errors import Failure
from ppmars_transport import local


async def echo(line):
    while (frame := await line.receive()) is not None:
        await line.send(frame)


def ask(home, *frames):
    with channel.connect(home) as line:
        return [line.send(frame) or line.receive(60) for frame in frames]


def dial(home):
    return socket.create_connection((channel.HOST, storage.load(Door.path(home), Door).port))


async def test_frames_of_any_size_go_both_ways_for_several_callers(tmp_path, nursery):
    await nursery.start(local.serve, tmp_path, echo)
    frames = [b"", b"a", os.urandom(3 << 20)]
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda _: ask(tmp_path, *frames), range(4))
        assert await run_sync(list, answers) == [frames] * 4


async def test_silence_times_out_and_leaves_the_line_good_until_its_end(tmp_path, nursery):
    async def once(line):
        await line.send(await line.receive())

    def call():
        with channel.connect(tmp_path) as line:
            with pytest.raises(TimeoutError):
                line.receive(0.01)
            line.send(b"late")
            assert [line.receive(None), line.receive(None)] == [b"late", None]
            for _ in range(3):
                line.send(b"lost")
            assert line.receive(None) is None

    await nursery.start(local.serve, tmp_path, once)
    await run_sync(call)


async def test_a_cancelled_send_and_a_caller_that_left_do_no_harm(tmp_path, nursery):
    large, cancelled, done = bytes(channel.FRAME_BYTES), trio.Event(), trio.Event()

    async def handler(line):
        async with trio.open_nursery() as sending:
            sending.start_soon(line.send, large)
            await trio.testing.wait_all_tasks_blocked()
            sending.cancel_scope.cancel()
        cancelled.set()
        await line.send(b"next")
        assert await line.receive() is None
        await line.send(large)
        done.set()

    def call():
        with channel.connect(tmp_path) as line:
            trio.from_thread.run(cancelled.wait)
            return line.receive(60) == large, line.receive(60)

    await nursery.start(local.serve, tmp_path, handler)
    assert await run_sync(call) == (True, b"next")
    await done.wait()


async def test_a_frame_past_the_limit_is_refused(tmp_path, nursery):
    await nursery.start(local.serve, tmp_path, echo)
    with pytest.raises(Failure, match="over 64 MB"):
        await run_sync(ask, tmp_path, bytes(channel.FRAME_BYTES + 1))
    with pytest.raises(ConnectionError):
        channel.unframed(bytearray((channel.FRAME_BYTES + 1).to_bytes(4)), channel.FRAME_BYTES)


@pytest.mark.parametrize("proof", ["guessed", "reflected", "replayed", "oversized"])
async def test_a_caller_without_the_secret_never_meets_the_handler(tmp_path, nursery, proof):
    callers = []

    async def handler(line):
        callers.append(line)
        await echo(line)

    def call():
        door = storage.load(Door.path(tmp_path), Door)
        with dial(tmp_path) as first, dial(tmp_path) as second:
            line, other = Line(first), Line(second)
            line.send(bytes(32))
            other.send(line.receive(60)[32:])
            reply = other.receive(60)
            wrong = {
                "guessed": bytes(32),
                "reflected": reply[:32],
                "replayed": door.proof(b"command", reply[32:]),
                "oversized": bytes(33),
            }
            line.send(wrong[proof])
            line.send(b"members")
            return line.receive(60)

    await nursery.start(local.serve, tmp_path, handler)
    assert await run_sync(call) is None
    assert not callers


async def test_callers_that_say_nothing_do_not_keep_the_owner_out(tmp_path, nursery, monkeypatch):
    monkeypatch.setattr(local, "UNPROVEN", 2)
    monkeypatch.setattr(channel, "PATIENCE", 300)
    await nursery.start(local.serve, tmp_path, echo)
    with dial(tmp_path) as oldest, dial(tmp_path), dial(tmp_path):
        assert await run_sync(Line(oldest).receive, 60) is None
        assert await run_sync(ask, tmp_path, b"in") == [b"in"]


async def test_a_handlers_fault_ends_only_its_line(tmp_path, nursery, caplog):
    async def handler(line):
        await line.send(bytes([1 // len(await line.receive())]))

    await nursery.start(local.serve, tmp_path, handler)
    assert await run_sync(ask, tmp_path, b"") == [None]
    assert await run_sync(ask, tmp_path, b"a") == [b"\1"]
    assert "ZeroDivisionError" in caplog.text
    caplog.clear()


async def test_a_home_has_one_node_at_a_time(tmp_path):
    async with trio.open_nursery() as nursery:
        await nursery.start(local.serve, tmp_path, echo)
        with pytest.raises(storage.Busy, match="already running"):
            await local.serve(tmp_path, echo)
        assert await run_sync(ask, tmp_path, b"still") == [b"still"]
        nursery.cancel_scope.cancel()
    assert not Door.path(tmp_path).exists()
    with pytest.raises(NotRunning):
        ask(tmp_path)


@pytest.mark.parametrize("reply", [b"", channel.framed(bytes(64)), b"HTTP/1.1 400 Bad Request"])
def test_a_stranger_on_a_dead_nodes_port_gets_only_a_challenge(tmp_path, reply):
    def stranger():
        heard = b""
        with server.accept()[0] as connection, suppress(ConnectionError):
            heard += connection.recv(4096)
            connection.sendall(reply)
            while data := connection.recv(4096):
                heard += data
        return heard

    with socket.create_server((channel.HOST, 0)) as server, ThreadPoolExecutor() as pool:
        storage.save(Door.path(tmp_path), door := Door(server.getsockname()[1], os.urandom(32)))
        heard = pool.submit(stranger)
        with pytest.raises(NotRunning):
            ask(tmp_path, b"hide my app")
        assert len(heard.result()) == 4 + channel.CHALLENGE_BYTES
        assert door.secret not in heard.result()


NODE = """
import pathlib, sys, trio
from ppmars_transport import local

async def handler(line):
    print((await line.receive()).decode(), flush=True)

async def main():
    async with trio.open_nursery() as nursery:
        await nursery.start(local.serve, pathlib.Path(sys.argv[1]), handler)
        print("ready", flush=True)

trio.run(main)
"""


def test_a_frozen_node_is_told_from_a_dead_one_and_later_runs_nothing(tmp_path, monkeypatch):
    with subprocess.Popen([sys.executable, "-c", NODE, tmp_path], stdout=subprocess.PIPE) as node:
        try:
            node.stdout.readline()
            psutil.Process(node.pid).suspend()
            with monkeypatch.context() as patch, pytest.raises(Failure, match="does not answer"):
                patch.setattr(channel, "PATIENCE", 0.1)
                ask(tmp_path, b"leave")
            psutil.Process(node.pid).resume()
            ask(tmp_path, b"members")
            assert node.stdout.readline().strip() == b"members"
        finally:
            node.kill()
    with pytest.raises(NotRunning):
        ask(tmp_path)


def test_a_commands_end_loads_no_large_library():
    code = "import sys; old = {*sys.modules}; import ppmars.channel; print(*{*sys.modules} - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"trio", "filelock", "psutil", "numpy"} & set(loaded)
