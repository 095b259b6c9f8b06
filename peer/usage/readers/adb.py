"""A connected phone. Every command here only reads: `usagestats --checkin` would not."""

import subprocess
from collections.abc import Callable
from contextlib import suppress

from peer.usage import names
from peer.usage.readers import android
from peer.usage.records.source import Source
from ppmars.errors import Failure

TIMEOUT = 120


def read(progress: Callable[[float], None]) -> list[Source]:
    """adb picks the phone: the only one, or the one that ANDROID_SERIAL names."""
    dump = _shell("dumpsys", "usagestats")
    with suppress(Failure):
        stored = _shell("dumpsys", "usagestats", "file")
        if "file=" in stored:  # an older phone takes the word for a package
            dump += f"\nuser=0\n{stored}"
    try:
        usage = android.parse(dump.splitlines())
    except Failure as error:
        raise Failure(f"The phone's usage report: {error}") from None
    if not usage:
        raise Failure("The phone gave no usage report. Unlock it, and try again.")
    phone = usage[0]

    parts = android.parse(_shell("pm", "list", "packages").splitlines())
    parts += android.parse(_shell("dumpsys", "package").splitlines())
    complete = {
        app
        for part in parts
        for app, facts in part.facts.items()
        if facts.permissions is not None and not facts.granted_only
    }
    # The phone's shell will see these names, so nothing but a package name may pass.
    used = filter(names.PACKAGE.fullmatch, sorted(phone.uses(complete)))
    missing = [app for app in used if not names.is_system(app)]
    for done, app in enumerate(missing):
        progress(done / len(missing))
        with suppress(Failure):  # its permissions stay unknown
            parts += android.parse(_shell("dumpsys", "package", app).splitlines())
    parts = [part for part in parts if part.format != phone.format]
    for part in parts[1:]:
        parts[0].absorb(part)
    return [phone, *parts[:1]]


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
