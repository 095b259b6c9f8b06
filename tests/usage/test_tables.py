from datetime import date, time, timedelta

import pytest
from workbooks import workbook

CLEAN = "app,date,minutes,launches\nCafé,2024-03-15,1234.5,1200\nb,2024-03-02,2.5,3\n"


def dated(first, second):
    return CLEAN.replace("2024-03-15", first).replace("2024-03-02", second)


RESAVED = {
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped": "app;date;minutes;launches\nCafé;15.03.2024;1.234,5;1.200\nb;02.03.2024;2,5;3\n",
    "spaces": "app;date;minutes;launches\nCafé;2024-03-15;1\u202f234,5;1 200\nb;2024-03-02;2,5;3\n",
    "title": "My usage, March\n\n" + CLEAN.upper().replace("\nB", "\n,,,\nb") + "Total,,1237,1203",
    "month first": dated("3/15/24", "3/2/24"),
    "day first": dated("15/03/2024", "02/03/2024"),
    "year first": dated("2024/3/15", "2024/3/2"),
    "month names": dated('"March 15, 2024"', "2 Mar 2024"),
    "serial dates": dated("45366", "45353"),
    "xlsx": workbook(
        data=[
            ["A title"],
            ["App", "Date", "Duration", "Launches"],
            ["Café", date(2024, 3, 15), timedelta(minutes=1234.5), 1200],
            ["b", date(2024, 3, 2), time(0, 2, 30), "3"],
        ]
    ),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_table_gives_the_same_result(me, twin, form):
    assert me.take(RESAVED[form]).keys() == twin.take(CLEAN).keys()
    assert me.seconds() == {"café": 74070, "b": 150}
    assert me.apps()["café"]["launches"] == 1200
    assert me.profile() == twin.profile()
    assert me.json("sources")["sources"][0]["last"] == "2024-03-15"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("app,minutes\na,5\nb,lots\n", 'line 3 has "lots"'),
        ("app,minutes\na,-5\n", "line 2"),
        ("app,minutes\na,nan\n", "line 2"),
        ("app,minutes\na,1e999\n", "line 2"),
        ("app,minutes\na\n", "line 2 gives no time"),
        ("app,minutes\n,5\n", "line 2 has no app name"),
        ("app,minutes\na,5,5\n", "line 2 has more cells"),
        ('app,minutes\n"a,5\nb,6\n', "line 2 is not valid CSV"),
        ("app,minutes,minutes\na,1,2\n", "two minutes columns"),
        ("app,hours,minutes\na,1,500\n", "disagree"),
        ("app,launches\na,1.5\n", "whole number"),
        ("app;minutes\na;1.234\n", "--decimal"),
        ("app,duration\na,1:30\n", "hours:minutes or minutes:seconds"),
        ("app,date,minutes\na,01/02/2024,5\n", "--dates"),
        ("app,date,minutes\na,13/02/2024,5\na,02/13/2024,5\n", "another order"),
        ("app,date,minutes\na,March 3,5\n", "not a date"),
        ("app,date,minutes\na,2204-01-01,5\n", "future"),
        ("app,count\na,5\n", "--column minutes=count"),
        ("user,app,minutes\n1,a,5\n2,a,5\n", "several people"),
        ("Name,Start,End,Duration\nActive,2024-03-01,2024-03-01,0:01:00\n", "no Process column"),
        ("program,minutes\na,5\n", "no `app` column"),
        ("app,minutes\n", "no app usage"),
        ("", "empty"),
        ("app,minutes\nCafé,5\n".encode("cp1252"), "UTF-8"),
        pytest.param(workbook(s=[["app", "minutes"], ["a", "#DIV/0!"]]), "row 2 has", id="error"),
        pytest.param(workbook(s=[["app"], *[[]] * 2000, {"XFD": 1}]), "XFD2002", id="stray cell"),
        (b"PK\x03\x04 not a workbook", "workbook"),
    ],
)
def test_a_bad_or_ambiguous_table_names_its_cause_and_changes_nothing(me, table, cause):
    me.take("app,minutes\nkept,10\n", name="before.csv")
    before = me.stored()
    good = me.file("app,minutes\nnew,10\n", "good.csv")
    message = me.run("import", good, me.file(table), status=1)
    assert "usage.csv" in message
    assert cause in message
    assert me.stored() == before


@pytest.mark.parametrize(
    ("table", "options", "seconds"),
    [
        ("app;minutes\na;1.234\n", ["--decimal", "comma"], 74040),
        ("app,minutes\na,1.234\n", [], 74.04),
        ("app,duration\na,1:30\n", ["--column", "hours=duration"], 5400),
        ("app,duration\na,1:30\n", ["--column", "minutes=duration"], 90),
        ("Programm,Min\na,2\n", ["--column", "app=programm", "--column", "minutes=Min"], 120),
        ("app,date,seconds\na,01/02/2024,5\n", ["--dates", "dmy"], 5),
        ("app,duration\na,1h 2m 3s\nA,100:00:01\na,7\n", [], 3723 + 360_001 + 7),
        ("app,hours,minutes\na,1,30\n", [], 5400),
        ("app,hours,minutes\na,1.5,90\n", [], 5400),
        ("app,start,end\na,2024-03-01 10:00,2024-03-01 10:05\n", [], 300),
    ],
)
def test_amounts(me, table, options, seconds):
    assert me.take(table, *options)["a"]["seconds"] == seconds


def test_app_usage_sessions_and_their_totals_are_one_record(me):
    me.take(
        "App name,Date,Time,Duration\n"
        "Signal,5/18/24,7:42:29 PM,0:10:00\nSignal,5/18/24,7:42:29 am,0:05:00\n"
        "Screen on (unlocked),5/2/24,1:00:00 am,0:20:00\nActivity history enabled,5/2/24,0:59,\n"
        "\nCreated by App Usage\n"
    )
    apps = me.take("App name,Usage time,Access count\nSignal,0:15:00,2\n", name="totals.csv")
    assert [(a["label"], a["seconds"], a["launches"]) for a in apps.values()] == [
        ("Signal", 900, 2)
    ]


def test_stayfree_has_a_column_for_each_day_and_a_sheet_for_each_measure(me):
    header = ["", "Device", "March 1, 2024", "March 2, 2024", "Total Usage"]
    footer = [[], ["Created by “StayFree”."], ["Creation date: 3/9/24 16:20:48"]]
    times = [["a", "", "1h 1s", "0s", "1h 2s"], ["a", "", "0s", "2m", "2m"]]
    apps = me.take(
        workbook(
            time=[header, *times, ["Total Usage", "", "1h 1s", "2m", "1h 2m"], *footer],
            count=[header, ["a", "", "4", "5", "9"], *footer],
            unlocks=[header[:1] + header[2:], ["Device Unlocks", "4", "26", "30"], *footer],
        )
    )
    assert [(a["app"], a["seconds"], a["launches"]) for a in apps.values()] == [("a", 3721, 9)]


def test_rescuetime_websites_start_hidden(me):
    me.take(
        "Rank,Time Spent (seconds),Number of People,Activity,Category,Productivity\n"
        "1,900,1,doodlewright,Design,2\n2,800,1,example.org,Design,2\n3,700,1,localhost:80,Design,2\n"
    )
    assert me.profile().trust == {"doodlewright": 1}
    assert sum(me.seconds().values()) == 2400


def test_manictime_titles_are_not_stored(me):
    row = "SECRET,2024-03-01T10:00:00,2024-03-01T10:20:00,0:20:00,Google Chrome"
    me.take(f"Name,Start,End,Duration,Process\n{row}\n".encode("utf-8-sig"))
    assert me.seconds() == {"com.android.chrome": 1200}
    assert b"secret" not in me.stored().lower()


def days(numbers, minutes=10):
    return "app,date,minutes\n" + "".join(f"a,2024-03-{n:02},{minutes}\n" for n in numbers)


def test_overlapping_tables_count_nothing_twice(me):
    early = days(range(1, 6)) + "a,2024-03-06,1\n"  # exported in the morning
    for name, table in [("x", early), ("y", days(range(4, 11))), ("z", early)]:
        me.take(table, name=name)
    assert me.seconds() == {"a": 6000}


def test_tables_that_disagree_are_two_devices(me):
    for _ in range(2):
        me.take(days(range(1, 6)), name="phone.csv")
        me.take(days(range(1, 6), minutes=3), name="tablet.csv")
        assert me.seconds() == {"a": 3900}


@pytest.mark.parametrize(
    ("name", "minutes", "options", "total"),
    [
        ("usage.csv", 4, [], 4),
        ("usage (1).csv", 12, [], 12),
        ("renamed.csv", 10, [], 10),
        ("laptop.csv", 4, [], 14),
        ("usage.csv", 10, ["--device", "laptop"], 20),
        ("other.csv", 12, ["--device", "usage"], 12),
    ],
)
def test_a_second_undated_table(me, name, minutes, options, total):
    me.take("app,minutes\na,10\n")
    for _ in range(2):
        me.take(f"app,minutes\na,{minutes}\n", *options, name=name)
        assert me.seconds() == {"a": 60 * total}


def test_a_device_column_makes_a_source_for_each(me):
    for _ in range(2):
        assert me.take("app,device,minutes\na,x,1\na,y,1\na,,1\n")["a"]["seconds"] == 180
    assert [source["name"] for source in me.json("sources")["sources"]] == ["x", "y", "usage"]
