"""What is installed on a Mac: application bundles, and Homebrew's Brewfile."""

import plistlib
import re
from xml.parsers.expat import ExpatError

from peer.usage.readers import known
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.records.source import Installed
from ppmars.errors import Failure

# A Brewfile is Ruby. Its lines are matched, and it is never run.
_ENTRY = re.compile(r"""\s*(brew|cask|mas|vscode)[\s(]+(["'“‘])([^"“”]+?)(?:\2|[”’])""")  # noqa: RUF001
_SCHEMES = {"brew": "formula", "cask": "cask", "vscode": "vscode"}


@reader("Mac application", lambda file: file.root == "plist" or file.head.startswith(b"bplist"))
def read_bundle(file: Input) -> list[Installed]:
    """`X.app/Contents/Info.plist`. The label is the folder's: the file's own is often short."""
    try:
        info = plistlib.loads(file.text.strip().encode() if file.root else file.data)
    except (ValueError, ExpatError, AttributeError, IndexError) as error:
        raise Failure(f"the property list is damaged ({error}). Copy it again.") from None
    folders = [folder.stem for folder in file.path.absolute().parents if folder.suffix == ".app"]
    if not isinstance(info, dict) or not (folders or "CFBundleIdentifier" in info):
        raise Failure("this property list names no app. Give X.app/Contents/Info.plist.")
    bundle = str(info.get("CFBundleIdentifier", ""))  # scripts saved as apps have none
    installed = Installed(format="Mac applications", name="applications")
    if not bundle or len(folders) > 1 or re.search(r"\.helper(\.|$)", bundle, re.IGNORECASE):
        return [installed]  # not an app, or a part of another
    label = folders[0] if folders else info.get("CFBundleDisplayName") or info.get("CFBundleName")
    if not (app := known.note(installed, bundle, "bundle", str(label or ""), "macos")):
        return []
    installed.facts[app].categories = categories(info.get("LSApplicationCategoryType"))
    from_store = (file.path.parent / "_MASReceipt").is_dir()
    installed.facts[app].preinstalled = bundle.startswith("com.apple.") and not from_store
    return [installed]


def categories(category: object) -> tuple[str, ...]:
    return (
        (category.removeprefix("public.app-category."),)
        if isinstance(category, str) and category
        else ()
    )


@reader("Brewfile", lambda file: file.has_line(_ENTRY.pattern))
def read_brewfile(file: Input) -> list[Installed]:
    installed = Installed(format="Homebrew", name="homebrew")
    for kind, _, name in (found.groups() for found in map(_ENTRY.match, file.lines) if found):
        if kind == "mas":
            installed.note(known.by_name(name, "macos") or name)
        elif "#{" not in name:
            installed.note(name.rpartition("/")[2].partition("@")[0], scheme=_SCHEMES[kind])
    return [installed] if installed.facts else []
