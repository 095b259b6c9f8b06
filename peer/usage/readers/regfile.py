"""Windows registry keys, as `reg export` and `reg query` write them."""

import re
from collections.abc import Iterable

from ppmars.errors import Failure

Value = str | int | bytes
Keys = dict[str, dict[str, Value]]  # a key's path -> its values by name

SIGN = r"Windows Registry Editor Version|REGEDIT4$|\[?HKEY_[A-Z_]+\\"

_KEY = re.compile(r"\[(HKEY_.*)\]|(HKEY_.*)")
_EXPORTED = re.compile(r'"((?:[^"\\]|\\.)*)"=(?:"(.*)"|(dword|hex(?:\(\w+\))?):(.*))')
_QUERIED = re.compile(r"(.+?)\s+REG_(SZ|EXPAND_SZ|DWORD|BINARY)\s+(.*)")


def parse(lines: Iterable[str]) -> Keys:
    keys: Keys = {}
    values: dict[str, Value] = {}
    for line in re.sub(r",\\\n+", ",", "\n".join(map(str.strip, lines))).split("\n"):
        try:
            if found := _KEY.fullmatch(line):
                values = keys.setdefault(found[1] or found[2], {})
            elif found := _EXPORTED.fullmatch(line):
                name, text, kind, data = found.groups()
                values[_unescape(name)] = _exported(kind, data) if kind else _unescape(text)
            elif found := _QUERIED.fullmatch(line):
                values[found[1]] = _queried(found[2], found[3])
        except ValueError:
            raise Failure("a registry value is cut off or damaged. Export it again.") from None
    return keys


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _exported(kind: str, data: str) -> Value:
    if kind == "dword":
        return int(data, 16)
    raw = bytes.fromhex(data.replace(",", " "))
    return raw.decode("utf-16-le", "replace").rstrip("\0") if kind == "hex(2)" else raw


def _queried(kind: str, data: str) -> Value:
    return int(data, 16) if kind == "DWORD" else bytes.fromhex(data) if kind == "BINARY" else data
