"""An F-Droid index, v1 or v2: labels, categories, and the newest stable version's permissions."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import field

from peer.usage import names
from peer.usage.readers.inputs import Input
from peer.usage.readers.registry import reader
from peer.usage.records.source import Facts, Index


class _Text(msgspec.Struct):
    name: str | None = None


class _App1(msgspec.Struct, rename="camel"):
    package_name: str
    name: str | None = None
    localized: dict[str, _Text] = {}
    categories: list[str] = []
    anti_features: list[str] = []
    suggested_version_code: str | int | None = None  # later builds are betas


class _Permission1(msgspec.Struct, array_like=True):
    name: str


class _Version1(msgspec.Struct):
    code: int = field(default=0, name="versionCode")
    always: list[_Permission1] = field(default=[], name="uses-permission")
    from_23: list[_Permission1] = field(default=[], name="uses-permission-sdk-23")


class _Index1(msgspec.Struct):
    apps: list[_App1]
    packages: dict[str, list[_Version1]]


class _Manifest(msgspec.Struct):
    code: int = field(default=0, name="versionCode")
    always: list[_Text] = field(default=[], name="usesPermission")
    from_23: list[_Text] = field(default=[], name="usesPermissionSdk23")


class _Version2(msgspec.Struct, rename="camel"):
    manifest: _Manifest | None = None
    anti_features: dict[str, Any] = {}
    release_channels: list[str] = []  # none for a stable build


class _Metadata(msgspec.Struct):
    name: dict[str, str] = {}
    categories: list[str] = []


class _Package2(msgspec.Struct):
    metadata: _Metadata = field(default_factory=_Metadata)
    versions: dict[str, _Version2] = {}


class _Index2(msgspec.Struct):
    packages: dict[str, _Package2]


@reader("F-Droid index", lambda file: {"repo", "packages"} <= file.keys.keys())
def read(file: Input) -> list[Index]:
    facts = {}
    if "apps" in file.keys:
        old = file.json(_Index1)
        for app in old.apps:
            label = app.name or _english({k: v.name for k, v in app.localized.items() if v.name})
            builds = old.packages.get(app.package_name, [])
            suggested = str(app.suggested_version_code)
            stable = [b for b in builds if suggested.isdecimal() and b.code <= int(suggested[:20])]
            facts[app.package_name] = _facts(
                label, app.categories, app.anti_features, stable or builds
            )
    else:
        for name, entry in file.json(_Index2).packages.items():
            about, versions = entry.metadata, entry.versions.values()
            flags = [flag for one in versions for flag in one.anti_features]
            manifests = [one.manifest for one in versions if one.manifest]
            released = [v.manifest for v in versions if v.manifest and not v.release_channels]
            facts[name] = _facts(
                _english(about.name), about.categories, flags, released or manifests
            )
    keyed = {key: about for name, about in facts.items() if (key := names.key(name, "android"))}
    return [Index(format="F-Droid index", name="f-droid", facts=keyed)] if keyed else []


def _facts(
    label: str, categories: list[str], flags: list[str], builds: Iterable[_Version1 | _Manifest]
) -> Facts:
    facts = Facts(names.tidy(label), (*categories, "NSFW") if "NSFW" in flags else (*categories,))
    if newest := max(builds, key=lambda build: build.code, default=None):
        asked = [one.name for one in newest.always] + [one.name for one in newest.from_23]
        facts.permissions = tuple(sorted({"".join(name.split()) for name in asked if name}))
    return facts


def _english(texts: Mapping[str, str]) -> str:
    return texts.get("en-US") or texts.get("en") or next(iter(texts.values()), "")
