"""Steam's play time. `localconfig.vdf` also holds friends and tickets, which are never kept."""

from pathlib import Path
from typing import Any

from peer.usage.readers import counting
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.records.source import Installed
from peer.usage.records.tally import Count, Tally
from ppmars.errors import Failure

# Steam itself, its screenshots and controller settings, and the libraries that games share.
_NOT_GAMES = {"0", "7", "760", "241100", "228980"}
_RUNTIMES = "Proton ", "Steam Linux Runtime"
_APPS = "userlocalconfigstore", "software", "valve", "steam", "apps"


@reader("Steam", lambda file: file.has_line('(?i)"UserLocalConfigStore"'))
def read(file: Input) -> list[Tally]:
    tally = counting.tally("Steam", "steam")
    tally.of_account = True
    apps = _block(_parse(file.lines), *_APPS)
    for game in filter(str.isdecimal, apps.keys() - _NOT_GAMES):
        entry = _block(apps, game)
        if minutes := _number(entry, "playtime"):
            count = Count(60.0 * minutes, last=counting.day(_number(entry, "lastplayed")))
            tally.add(tally.note(game, scheme="steam"), count)
    return [tally] if tally.counts else []


@reader("Steam game", lambda file: file.starts('(?i)"AppState"'))
def read_manifest(file: Input) -> list[Installed]:
    """`appmanifest_ID.acf`, which has an installed game's name."""
    state = _block(_parse(file.lines), "appstate")
    game, label = str(_number(state, "appid")), str(state.get("name", ""))
    if game in _NOT_GAMES or label.startswith(_RUNTIMES):
        return []
    installed = Installed(format="Steam library", name="steam-library")
    installed.note(game, label, "steam")
    return [installed]


def libraries(path: Path) -> list[Path]:
    """The folders that `libraryfolders.vdf` names: none, if it cannot be read."""
    try:
        folders = _block(_parse(path.read_text("utf-8", "replace").splitlines()), "libraryfolders")
    except (OSError, Failure):
        return []
    return [Path(str(named)) for key in folders if (named := _block(folders, key).get("path"))]


def _parse(lines: list[str]) -> Any:
    import vdf

    try:
        return vdf.loads("\n".join(lines))
    except SyntaxError as error:  # its text would quote the line
        raise Failure(f"line {error.lineno} is cut off or damaged. Copy it again.") from None


def _block(tree: Any, *path: str) -> dict[str, Any]:
    """The case of keys varies between files."""
    block = {key.lower(): v for key, v in tree.items()} if isinstance(tree, dict) else {}
    return _block(block.get(path[0]), *path[1:]) if path else block


def _number(block: dict[str, Any], key: str) -> int:
    text = str(block.get(key, "0")).strip()
    if not (text.isdecimal() and len(text) <= 12):
        raise Failure(f"a game's {key} is not a whole number. Copy the file again.")
    return int(text)
