"""A connected phone. Every command here only reads: `usagestats --checkin` would not."""

import re
import subprocess
from collections.abc import Callable
from contextlib import suppress

from peer.usage import names
from peer.usage.readers import android
from peer.usage.readers.inputs import Progress
from peer.usage.records.source import Installed, Source
from ppmars.errors import Failure

TIMEOUT = 120
PATIENCE = 100

_PACKAGE = re.compile(r"package=(\S+) totalTime")


def read(progress: Progress) -> list[Source]:
    """adb picks the phone: the only one, or the one that ANDROID_SERIAL names."""
    dump = _dump("usagestats")
    with suppress(Failure):
        stored = _dump("usagestats", "file")
        if "file=" in stored:  # an older phone takes the word for a package
            dump += f"\nuser=0\n{stored}"
    try:
        usage = android.parse(dump.splitlines())
    except Failure as error:
        raise Failure(f"The phone's usage report: {error}") from None
    if not usage:
        raise Failure("The phone gave no usage report. Unlock it, and try again.")
    phone = usage[0]

    # The rest only adds facts, so the usage is worth having without it.
    packages = Installed(format=android.PACKAGES, name="packages")
    # With no user named, pm also asks for a work profile or Secure Folder, and is refused.
    _add(packages, _shell, "pm", "list", "packages", "--user", "0")
    if not _add(packages, _dump, "package"):  # nothing tells which apps came with the phone
        packages.format = android.ALL_PACKAGES
    complete = {
        app
        for app, facts in packages.facts.items()
        if facts.permissions is not None and not facts.granted_only
    }
    # The phone's shell will see these names, so nothing but a package name may pass.
    listed = sorted(set(filter(names.PACKAGE.fullmatch, _PACKAGE.findall(dump))))
    used = phone.uses(complete)
    keys = {name: names.key(name, "android") for name in listed}
    missing = [name for name, app in keys.items() if app in used and not names.is_system(app)]
    for done, name in enumerate(missing):
        progress(done / len(missing))
        _add(packages, _dump, "package", name)
    return [phone, packages] if packages.facts else [phone]


def _add(packages: Installed, ask: Callable[..., str], *command: str) -> bool:
    """Whether the phone answered."""
    try:
        found = android.parse(ask(*command).splitlines())
    except Failure:
        return False
    for source in found:
        if isinstance(source, Installed):
            packages.absorb(source)
    return bool(found)


def _dump(*service: str) -> str:
    """After 10 s dumpsys gives up, and still exits with 0. Phones that never do, lack `-t`."""
    for patience in ((), ("-t", str(PATIENCE))):
        if not android.TIMED_OUT.search(dump := _shell("dumpsys", *patience, *service)):
            return dump
    raise Failure(
        f"The phone did not finish its report in {PATIENCE} s. Restart it, and try again."
    )


def _shell(*command: str) -> str:
    try:
        result = subprocess.run(
            ["adb", "shell", *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT,
        )
    except FileNotFoundError:
        raise Failure("adb is not on the PATH. Install Android's platform tools.") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"The phone did not answer in {TIMEOUT} s. Connect it again.") from None
    if result.returncode:
        cause = " ".join(result.stderr.split())[-300:] or f"exit status {result.returncode}"
        raise Failure(
            f"adb failed ({cause}). Connect and unlock the phone, and allow USB debugging; "
            "with several phones, set ANDROID_SERIAL."
        )
    return result.stdout
