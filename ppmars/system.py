"""What Linux, macOS and Windows each do in their own way: locks, files, processes and shells."""

import os
import re
import shlex
import signal
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from subprocess import Popen

T = TypeVar("T")

WINDOWS = sys.platform == "win32"

if sys.platform == "win32":
    import subprocess

    STOP_SIGNALS = (signal.SIGINT, signal.SIGBREAK)
    STOPPABLE = subprocess.CREATE_NEW_PROCESS_GROUP
    _STOP = signal.CTRL_BREAK_EVENT
else:
    import resource

    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
    """Those by which a user or the system asks a program to end."""
    STOPPABLE = 0
    """The `creationflags` of a child that `ask_to_stop` can reach."""
    _STOP = signal.SIGTERM

_SHARING_PATIENCE = 5.0


@contextmanager
def lock(path: Path, patience: float | None) -> Iterator[bool]:
    """Lock a file until the block or the process ends. Yields False if the wait was in vain."""
    from filelock import FileLock, Timeout

    file = FileLock(path, mode=0o600, thread_local=False)
    with suppress(Timeout):
        file.acquire(-1 if patience is None else patience, poll_interval=0.01)
    try:
        yield file.is_locked
    finally:
        file.release()


def when_unshared(action: Callable[[], T]) -> T:
    """Read, replace or delete a file. Windows refuses for as long as another process does so."""
    deadline = time.monotonic() + _SHARING_PATIENCE
    while WINDOWS and time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.005)
    return action()


def sync_folder(folder: Path) -> None:
    """Make a folder's entries outlast a power cut. Windows and some file systems cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def program(name: str) -> Path:
    """Where one of our commands is installed."""
    return Path(sysconfig.get_path("scripts"), name + (".exe" if WINDOWS else ""))


def windowless_python() -> Path:
    python = Path(sys.executable)
    return python.with_name("pythonw.exe") if WINDOWS else python


def detach(command: Sequence[str]) -> "Popen[bytes]":
    """Start a program that outlives us and our terminal, and holds none of our files or folders."""
    from subprocess import DEVNULL, Popen

    def start(flags: int) -> "Popen[bytes]":
        return Popen(
            command,
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=DEVNULL,
            cwd=Path(command[0]).anchor,
            start_new_session=True,
            creationflags=flags,
        )

    if sys.platform == "win32":
        # A terminal may end all of its job as it closes, and may forbid leaving that job.
        with suppress(PermissionError):
            return start(subprocess.DETACHED_PROCESS | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        return start(subprocess.DETACHED_PROCESS)
    else:
        return start(0)


def ask_to_stop(child: "Popen[Any]") -> None:
    try:
        child.send_signal(_STOP)
    except OSError:  # Windows delivers it through a console, and we may have none
        child.terminate()


def allow_many_sockets() -> None:
    if sys.platform != "win32":
        now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        # macOS reports a ceiling that it will not grant.
        wanted = max(now, 10_240) if sys.platform == "darwin" else most
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def peak_memory() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    else:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak if sys.platform == "darwin" else peak * 1024


def cores() -> int:
    """How many this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    else:
        return os.cpu_count() or 1


def has_keyboard() -> bool:
    """Whether someone could answer a question. On Windows, `isatty` is true of NUL as well."""
    if not (sys.stdin and sys.stdin.isatty()):
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno())), ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return True


def quote(text: str) -> str:
    """One argument of a line to paste into a shell.

    The line may go to a friend on another system, so it takes the form that sh, cmd.exe and
    PowerShell all read alike, if there is one. Otherwise it suits the shell that started us.
    """
    if re.fullmatch(r"[\w./:=+-]+", text):
        return text
    if not re.search(r'["$`%!\\\u201c-\u201e]', text):
        return f'"{text}"'
    if not WINDOWS:
        return shlex.quote(text)
    if _in_powershell():
        return "'" + re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
    # The inner quoting is for the program's own parser, and the carets take it past cmd.exe.
    inner = re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + (m[2] and '\\"'), text)
    return re.sub(r'["%!^&|<>()]', r"^\g<0>", f'"{inner}"')


def _in_powershell() -> bool:
    import psutil

    with suppress(psutil.Error):
        parents = psutil.Process().parents()
        return any(each.name().lower() in ("powershell.exe", "pwsh.exe") for each in parents)
    return False
