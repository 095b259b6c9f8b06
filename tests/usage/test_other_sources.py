import sqlite3
from contextlib import closing

import pytest

from peer.usage import profile

CAMERA, INTERNET = "android.permission.CAMERA", "android.permission.INTERNET"


def test_screen_time_is_read_with_its_write_ahead_log(me):
    path = me.folder / "knowledge #1?.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE ZSOURCE (Z_PK, ZDEVICEID);
            CREATE TABLE ZOBJECT (ZSTREAMNAME, ZVALUESTRING, ZSTARTDATE, ZENDDATE, ZSOURCE);
            INSERT INTO ZSOURCE VALUES (1, 'ABCDEF12-34');
            INSERT INTO ZOBJECT VALUES
                ('/app/usage', 'com.google.Chrome', 731000000, 731000600, NULL),
                ('/app/usage', 'com.google.Chrome', 731000000, 731000060, 1),
                ('/app/usage', 'com.apple.finder', 731000600, 731000700, NULL),
                ('/app/usage', NULL, 731000000, NULL, NULL),
                ('/app/inFocus', 'com.google.Chrome', 731005000, 731006000, NULL);
        """)
        me.run("import", path, path)
    assert me.seconds() == {"com.android.chrome": 660}
    listed = [(source["name"], source["last"]) for source in me.json("sources")["sources"]]
    assert listed == [("mac", "2024-03-01"), ("apple-ABCDEF12", "2024-03-01")]


RUNNING = [("usage", "a", 0, 3000), ("usage", "b", 1000, 3000)]
IN_FRONT = [("inFocus", "a", 0, 1000), ("inFocus", "b", 1000, 1500), ("inFocus", "a", 1500, 3000)]


@pytest.mark.parametrize(
    ("rows", "seconds"),
    [
        pytest.param(RUNNING + IN_FRONT, (2500, 500), id="macOS 10.14"),
        pytest.param([*RUNNING, *IN_FRONT, ("usage", "b", 9000, 9100)], (2500, 600), id="upgraded"),
        pytest.param(IN_FRONT, (2500, 500), id="older"),
        pytest.param(RUNNING, (1000, 2000), id="nothing but running time"),
    ],
)
def test_screen_time_counts_the_app_in_front(me, rows, seconds):
    with closing(sqlite3.connect(path := me.folder / "knowledgeC.db")) as database, database:
        database.execute("CREATE TABLE ZOBJECT (ZSTREAMNAME, ZVALUESTRING, ZSTARTDATE, ZENDDATE)")
        insert = "INSERT INTO ZOBJECT VALUES ('/app/' || ?, 'org.x.' || ?, 5.8e8 + ?, 5.8e8 + ?)"
        database.executemany(insert, rows)
    me.run("import", path)
    assert (me.seconds()["org.x.a"], me.seconds()["org.x.b"]) == seconds


def test_running_out_of_memory_is_named(me, monkeypatch):
    def exhausted(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr("msgspec.json.decode", exhausted)
    assert "not enough free memory" in me.refuse({"buckets": {}})


def test_another_database_is_named_as_such(me):
    with closing(sqlite3.connect(me.folder / "other.db")) as database:
        database.execute("CREATE TABLE t (x)")
    assert "database is in no known format" in me.run("import", me.folder / "other.db", status=1)


def activity(day, link=True, product="Android"):
    record = {"header": "Notizen", "title": "Notizen verwendet", "products": [product]}
    url = {"titleUrl": "https://play.google.com/store/apps/details?id=org.x.notes"}
    return record | {"time": f"2024-03-{day:02}T10:00:00.123Z"} | (url if link else {})


def test_takeout_counts_launches(me):
    me.take([activity(day) for day in range(1, 7)])
    later = [activity(6), activity(7, link=False), activity(8, product="Google Play Store")]
    me.take(later, name="later.json")
    me.run("unhide", "--unlisted")
    (row,) = me.apps().values()
    assert (row["app"], row["label"]) == ("org.x.notes", "Notizen")
    assert (row["seconds"], row["launches"], row["trust"]) == (None, 7, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<html><body>My Activity", "choose JSON"),
        ([activity(1, product="YouTube")], "My Activity/Android"),
        ({"error": "# key not found"}, "error message"),
        ({"other": 1}, "JSON is in no known format"),
        ('{"a":' * 100_000, "damaged"),
    ],
    ids=range(5),
)
def test_the_wrong_export_is_named(me, content, cause):
    assert cause in me.refuse(content)


INDEX_1 = {
    "repo": {},
    "apps": [
        {
            "packageName": "org.x.a",
            "localized": {"en-US": {"name": "Alpha"}},
            "suggestedVersionCode": "2",
        },
        {"packageName": "org.x.b", "name": "Beta", "categories": ["Sports & Health"]},
    ],
    "packages": {
        "org.x.a": [
            {"versionCode": 3, "uses-permission": [["android.permission.BETA", None]]},
            {"versionCode": 1, "uses-permission": [["android.permission.OLD", None]]},
            {
                "versionCode": 2,
                "uses-permission": [[INTERNET, 18]],
                "uses-permission-sdk-23": [[CAMERA, None]],
            },
        ]
    },
}
NEWEST = {"usesPermission": [{"name": INTERNET}] * 2, "usesPermissionSdk23": [{"name": CAMERA}]}
INDEX_2 = {
    "repo": {},
    "packages": {
        "org.x.a": {
            "metadata": {"name": {"de": "Alfa", "en-US": "Alpha"}},
            "versions": {
                "f": {"manifest": {"versionCode": 2} | NEWEST},
                "b": {"manifest": {"versionCode": 3}, "releaseChannels": ["Beta"]},
                "0": {"manifest": {"versionCode": 1}},
            },
        },
        "org.x.b": {"metadata": {"categories": ["Sports & Health"]}, "versions": {}},
    },
}


@pytest.mark.parametrize("index", [INDEX_1, INDEX_2], ids=["v1", "v2"])
def test_an_index_gives_facts_but_no_apps_of_mine(me, index):
    me.take(index, name="index.json")
    assert me.profile() == profile.Profile({}, frozenset(), {"org.x.a": {CAMERA, INTERNET}})
    assert profile.label(me.home, "org.x.a") == "Alpha"
    assert me.take("app,minutes\norg.x.b,50\n")["org.x.b"]["hidden"]
    me.run("forget", "f-droid")
    assert me.apps()["org.x.b"]["hidden"]


def test_an_empty_permissions_cell_is_unknown(me):
    me.take(f"app,permissions,source\na.a,{CAMERA};INTERNET,x\na.b,,x\na.c,none,x\n")
    known = {"a.a": {CAMERA, INTERNET}, "a.c": set()}
    assert me.profile() == profile.Profile({}, frozenset(), known)
