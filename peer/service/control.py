"""How a command reaches the running node: a Unix socket in the group's owner-only folder.

A command is one line of JSON. The node replies with lines of progress, then a result or an error.
"""

import json
import shlex
import socket
from collections.abc import Callable
from contextlib import chdir, suppress
from typing import Any

from peer.group import folders
from ppmars.errors import Failure

SOCKET = "node.sock"

_SILENCE = 300.0
_GREETING = 10.0


class NotRunning(Failure):
    pass


def call(
    group: str, command: str, progress: Callable[[str], None] = lambda _: None, **options: object
) -> Any:
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(_GREETING)
        try:
            with chdir(folders.folder(group)):  # a socket's path may have only about 100 bytes
                channel.connect(SOCKET)
        except (FileNotFoundError, ConnectionError):
            raise NotRunning(
                f"Your node is not running. Start `peer join --group {shlex.quote(group)}` "
                "in another terminal, and leave it running."
            ) from None
        with suppress(TimeoutError, ConnectionError), channel.makefile("rb") as lines:
            channel.sendall(json.dumps({"command": command, **options}).encode() + b"\n")
            for reply in map(json.loads, lines):
                channel.settimeout(_SILENCE)
                if "error" in reply:
                    raise Failure(reply["error"])
                if "result" in reply:
                    return reply["result"]
                if "progress" in reply:
                    progress(reply["progress"])
    raise Failure("Your node stopped answering. Check the terminal in which `peer join` runs.")
