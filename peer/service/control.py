"""How a command calls the running node, over `ppmars.channel`.

A command is one frame of JSON. The node replies with frames of progress, then a result or an error.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from peer.group import folders
from ppmars import channel, system
from ppmars.channel import NotRunning as NotRunning
from ppmars.errors import Failure

_SILENCE = 300.0


def call(
    group: str, command: str, progress: Callable[[str], None] = lambda _: None, **options: object
) -> Any:
    try:
        with channel.connect(folders.folder(group)) as line, suppress(TimeoutError):
            line.send(json.dumps({"command": command, **options}).encode())
            while frame := line.receive(_SILENCE):
                reply = json.loads(frame)
                if "error" in reply:
                    raise Failure(reply["error"])
                if "result" in reply:
                    return reply["result"]
                progress(reply["progress"])
    except NotRunning:
        raise NotRunning(
            f"Your node is not running. Start `peer join --group {system.quote(group)}` "
            "in another terminal, and leave it running."
        ) from None
    raise Failure("Your node stopped answering. Check the terminal in which `peer join` runs.")
