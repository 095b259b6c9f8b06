"""Which programs a command line runs. Arguments never leave this module."""

import re
from collections.abc import Iterator

# One pattern, where `shlex` would give up on an open quote and knows nothing of PowerShell.
_TOKEN = (
    r"#[^\n]*|\d*[<>]&\d*|&>|[|&;()\n]"
    r"""|(?:[^\s|&;()'"{0}]|{0}.|"(?:[^"{0}]|{0}.)*+"|'[^']*+')++"""
)
_POSIX = re.compile(_TOKEN.format(r"\\"), re.DOTALL)
_POWERSHELL = re.compile(_TOKEN.format("`"), re.DOTALL)
_HERE_DOCUMENT = re.compile(r"(<<-?\s*['\"]?\w+[^\n]*).*", re.DOTALL)
_BEFORE_THE_PROGRAM = re.compile(r"\w+=.*|-.*|\d+[smh]?|[!{]", re.DOTALL)
_WRAPPERS = frozenset(
    {"sudo", "doas", "time", "env", "nohup", "nice", "exec", "timeout", "noglob", "builtin"}
    | {"command", "if", "then", "else", "elif", "while", "until", "do", "and", "or", "not"}
)
_OPTIONS_WITH_A_VALUE = frozenset({"-u", "-g", "--user", "--group"})
BUILT_IN = frozenset(
    {"alias", "bg", "case", "cd", "clear", "cls", "dir", "done", "echo", "esac", "eval", "exit"}
    | {"export", "false", "fg", "fi", "for", "function", "hash", "help", "history", "jobs", "kill"}
    | {"let", "local", "popd", "printf", "pushd", "pwd", "read", "return", "set", "source", "test"}
    | {"true", "type", "ulimit", "umask", "unset", "wait", "where", "which", "ls", "cat", "cp"}
    | {"mv", "rm", "mkdir", "rmdir", "touch", "ln", "chmod", "chown", "head", "tail", "sort"}
)


def programs(line: str, *, powershell: bool = False) -> Iterator[str]:
    """The program of each command in a pipeline or list, without its folder."""
    line = _HERE_DOCUMENT.sub(r"\1", line.replace("`\n" if powershell else "\\\n", " "))
    first, previous = True, ""
    for token in (_POWERSHELL if powershell else _POSIX).findall(line):
        if token in "|&;(\n":
            first = True
        elif first and not (
            token in _WRAPPERS
            or previous in _OPTIONS_WITH_A_VALUE
            or _BEFORE_THE_PROGRAM.fullmatch(token)
        ):
            first = False
            path = token.strip("\"'").lstrip("\\").replace("\\", "/")
            if "/" not in path or re.match(r"[/~$]|\w:", path):  # not a script in this folder
                name = path.rpartition("/")[2]
                yield name.lower().removesuffix(".exe") if powershell else name
        previous = token
