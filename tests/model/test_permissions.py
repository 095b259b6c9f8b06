import csv
import hashlib
from pathlib import Path
from types import SimpleNamespace

import pytest

from peer.recommending import preference
from peer.recommending.permissions import (
    FEATURES,
    RESOURCES,
    VOCABULARY,
    Level,
    encode,
    features,
    resources,
)

ANDROID = Path(__file__).parents[3] / "shared" / "data" / "android_permission_levels.csv"


def test_stored_bits_keep_their_meaning():
    assert hashlib.sha256(" ".join(VOCABULARY[:81]).encode()).hexdigest()[:16] == "1907c3109065c4d7"
    assert encode(VOCABULARY) == 2 ** len(VOCABULARY) - 1 < 2**128


def test_the_levels_nest():
    assert [len(FEATURES[level]) for level in Level] == [10, 23, 81]
    assert FEATURES[Level.SENSITIVE].items() < FEATURES[Level.DANGEROUS].items()
    assert all(len(resources(bit)) == 1 for bit in FEATURES[Level.SENSITIVE].values())
    assert all(name.isalpha() and name.islower() for name in RESOURCES)


@pytest.mark.skipif(not ANDROID.exists(), reason="needs Android's protection levels")
def test_level_three_adds_exactly_what_android_calls_dangerous():
    rows = list(csv.DictReader(ANDROID.read_text(encoding="utf-8").splitlines()))
    dangerous = {row["permission"] for row in rows if row["dangerous"] == "1"}
    assert set(FEATURES[Level.DANGEROUS]) == dangerous | set(FEATURES[Level.SENSITIVE])
    assert set(VOCABULARY) <= {row["permission"] for row in rows}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["android.permission.CAMERA", "CAMERA", "READ_SMS"], ["messages", "camera"]),
        (["android.permission.ACCESS_BACKGROUND_LOCATION"], ["location"]),
        (["android.permission.READ_PHONE_NUMBERS", "ANSWER_PHONE_CALLS"], ["phone", "calls"]),
        (["com.android.browser.permission.READ_HISTORY_BOOKMARKS"], ["browser"]),
        (["android.permission.INTERNET", "org.example.permission.CAMERA", ""], []),
    ],
)
def test_permissions_reach_their_resources(names, expected):
    assert resources(encode(names)) == expected


def test_harmless_permissions_do_not_stop_members_agreeing():
    assert encode(["CAMERA", "VIBRATE", "org.example.OWN"]) == encode(["CAMERA"])


def test_bits_of_a_newer_vocabulary_are_ignored():
    assert resources(1 << 127 | encode(["CAMERA"])) == ["camera"]
    assert not any(features(1 << 127, Level.DANGEROUS))


def profile(trust):
    asked = {"map": ["ACCESS_FINE_LOCATION", "CAMERA"], "scan": ["CAMERA"], "clock": []}
    return SimpleNamespace(trust=trust, permissions=asked | {"chat": ["READ_SMS"]})


def test_the_preference_is_the_share_of_trust_among_used_and_known_apps():
    found = preference.describe(profile({"map": 1, "scan": 0.5, "clock": 0.5, "unknown": 1}))
    assert found[:2] == [("camera", 0.75), ("location", 0.5)]
    assert dict(found[2:]) == dict.fromkeys(set(RESOURCES) - {"camera", "location"}, 0)


def test_too_few_known_apps_show_no_preference():
    assert preference.describe(profile({"map": 1, "scan": 1, "chat": 0, "unknown": 1})) == []


def test_an_app_loses_only_for_resources_that_i_never_accept():
    mine = profile({"map": 1, "scan": 0.5, "clock": 0.5})
    asked = [0, encode(["CAMERA"]), encode(["READ_SMS"]), encode(["READ_SMS", "CALL_PHONE"]), None]
    *known, unknown = preference.adjust([0.5] * 5, asked, mine)
    assert known == pytest.approx([0.5, 0.5, 0.5 * 0.98, 0.5 * 0.98**2])
    assert unknown == pytest.approx(sum(known) / 4)


def test_scores_stay_as_they_are_when_too_little_is_known():
    assert preference.adjust([0.3, 0.2], [1, None], profile({"map": 1})) == [0.3, 0.2]
    mine = profile({"map": 1, "scan": 1, "clock": 1})
    assert preference.adjust([0.3, 0.2], [None, None], mine) == [0.3, 0.2]
