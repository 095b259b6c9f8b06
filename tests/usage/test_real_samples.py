"""Real exports, which may not be shipped, against answers that were computed independently."""

from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[3] / "shared" / "usage-samples"
pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real samples are absent")


@pytest.mark.parametrize(
    ("file", "apps", "seconds", "top", "launches"),
    [
        ("activitywatch/windows_python_server_2023.json", 19, 20_073, 13_504, None),
        ("activitywatch/android_rust_server_2026.json", 66, 53_062, 16_297, 242),
        ("android/usagestats_android10.txt", 67, 597_136, 315_946, 615),
        ("android/usagestats_android10_utf16.txt", 67, 597_136, 315_946, 615),
        ("android/usagestats_android14.txt", 112, 318_324, 92_221, 1_554),
        ("trackers/stayfree_total_usage_2024.xls", 51, None, 593_054, 1_917),
        ("trackers/api_rank_activity_2015.csv", 23, 12_496, 11_315, None),
    ],
)
def test_usage(me, file, apps, seconds, top, launches):
    for _ in range(2):
        me.run("import", SAMPLES / file)
        (source,) = me.json("sources")["sources"]
        best = max(me.apps().values(), key=lambda row: row["seconds"])
        found = source["apps"], source["seconds"], best["seconds"], best["launches"]
        for value, expected in zip(found, (apps, seconds, top, launches), strict=True):
            assert expected is None or value == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("file", "apps", "preinstalled", "permissions"),
    [
        ("android/android14_pm_list_third_party.txt", 55, 0, None),
        ("android/android14_pm_list_system.txt", 267, 0, None),
        ("android/android5_dumpsys_package_full.txt", 83, 68, None),
        ("android/single_userId_two_users.txt", 1, 0, [18]),
        ("android/single_hidden_system_duplicate.txt", 1, 1, [4]),
        ("fdroid/index-v1_guardianproject.json", 16, 0, None),
        ("fdroid/index-v2_fdroidserver_test.json", 11, 0, None),
    ],
)
def test_facts(me, file, apps, preinstalled, permissions):
    (source,) = me.json("import", SAMPLES / file, SAMPLES / file)["sources"]
    assert (source["apps"], source["preinstalled"]) == (apps, preinstalled)
    if permissions:
        me.run("unhide", *me.profile().excluded)
    assert permissions in (None, list(map(len, me.profile().permissions.values())))


def test_different_phones_stay_apart(me):
    me.run("import", *sorted(SAMPLES.glob("android/usagestats_*")))
    assert len(me.json("sources")["sources"]) == 2
