"""Readers turn an input into sources. `read` gives a file to the one that knows its content."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from peer.usage.readers import registry, table
from peer.usage.readers.cells import Hints
from peer.usage.readers.inputs import ACCESS, Input, Progress
from peer.usage.records.source import Source
from ppmars.errors import Failure


def read(
    path: Path,
    hints: Hints,
    progress: Progress = lambda done: None,
    using: registry.Read | None = None,
) -> Sequence[Source]:
    """A caller that knows the format gives its reader as `using`, and may get no source."""
    try:
        with path.open("rb") as stream:
            file = Input(path, stream, hints, progress)
            sources = (using or _choose(file))(file)
        if not (sources or using):
            raise Failure("it holds no app usage. Export a period in which apps were used.")
    except Failure as error:
        raise Failure(f"{path}: {error}") from None
    except OSError as error:
        advice = ACCESS if isinstance(error, PermissionError) else "Check the path."
        raise Failure(f"{path}: {error.strerror}. {advice}") from None
    except UnicodeError:
        raise Failure(f"{path}: not UTF-8 or UTF-16 text. Save it as CSV UTF-8.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise Failure(f"{path}: damaged or incomplete ({error}). Export it again.") from None
    except MemoryError:
        raise Failure(
            f"{path}: there is not enough free memory to read it. Export a shorter period."
        ) from None
    return sources


def _choose(file: Input) -> registry.Read:
    if not file.start.strip():
        raise Failure("the file is empty. Export it again.")
    if file.root.lower() == "html" or file.starts("(?i)<!doctype html"):
        raise Failure("this is a web page. In Google Takeout, choose JSON for My Activity.")
    if file.starts(r"```json|//.*\s+[{\[]"):
        raise Failure("there is a code fence or a comment before the JSON. Remove it.")
    for reader in registry.readers():
        if reader.test(file):
            return reader.read
    if file.kind == "text":
        raise table.why_not(file)
    if "error" in file.keys:
        raise Failure("it holds a service's error message, not usage. Export it again.")
    what = {"json": "JSON", "xml": "XML", "database": "database"}.get(file.kind, "file")
    raise Failure(f"this {what} is in no known format. docs/sources.md lists the formats.")
