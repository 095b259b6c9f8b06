"""What trackers add to their tables, and tables whose days are not in their rows."""

from itertools import permutations
from pathlib import Path

import pytest
from workbooks import workbook

DAYS = ["", "March 14, 2024", "March 15, 2024"]
FOOTER = ["Created by “StayFree”."]


def amounts(me):
    return {app: (row["seconds"], row["launches"]) for app, row in me.apps().items()}


@pytest.mark.parametrize(
    "names",
    [("Usage Time", "Notifications", "Usage Count"), ("Nutzungszeit", "Anzahl", "Hinweise")],
)
@pytest.mark.parametrize("order", [1, -1])
def test_stayfree_s_launches_come_from_one_sheet(me, names, order):
    def sheet(*cells):
        rows = [[*DAYS, "Gesamt"], ["org.x.a", *cells], ["Gesamt", *cells]]
        return [*(row[:1] + row[1:][::order] for row in rows), FOOTER]

    counts = [sheet("1", "2", "3"), sheet("40", "50", "90")][:: -1 if "Usage Count" in names else 1]
    me.take(workbook(**dict(zip(names, [sheet("1m", "2m", "3m"), *counts], strict=True))))
    assert amounts(me) == {"org.x.a": (180, 3)}


def test_stayfree_s_apps_may_follow_its_days(me):
    me.take('Total Usage,"March 14, 2024",Device,\n5m,5m,Pixel,org.x.a\n1m,1m,PIXEL,org.x.b\n')
    assert me.seconds() == {"org.x.a": 300, "org.x.b": 60}
    assert len(me.json("sources")["sources"]) == 1


def test_a_later_export_may_name_the_device(me):
    old = ',"March 14, 2024",Total Usage\norg.x.a,5m,5m\n'
    new = ',Device,"March 14, 2024",Total Usage\norg.x.a,Tablet,2m,2m\norg.x.a,Pixel,5m,5m\n'
    for export in (old, new, new, old):
        me.take(export, name=f"{len(export)}.csv")
    assert me.seconds() == {"org.x.a": 420}


def test_a_pivot_table_beside_the_rows_is_not_read(me):
    rows = [["app", "date", "minutes"], ["org.x.a", "2024-03-14", 5]]
    me.take(workbook(rows=rows, pivot=[DAYS, ["org.x.a", 5, 0]]))
    assert me.seconds() == {"org.x.a": 300}


def test_days_in_another_language_are_named_as_the_cause(me):
    assert "dates that cannot be read" in me.refuse(",14 mars 2024,Total\norg.x.a,5m,5m\n")


def test_a_damaged_xls_is_refused(me):
    whole = (Path(__file__).with_name("cases") / "phone_stayfree.xls").read_bytes()
    for length in (8, 600, 2000):
        assert "not a readable workbook" in me.refuse(whole[:length])


@pytest.mark.parametrize(
    ("header", "row", "websites"),
    [
        (',"March 14, 2024",Total Usage', "{},5m,5m", ["reddit.com", "bücher.example", "10.0.0.7"]),
        (',Device,"March 14, 2024",Total Usage', "{},Edge Extension,5m,5m", ["Reddit.com", "wiki"]),
        ("app,minutes,category", "{},5,games", ["www.reddit.com", "https://a.example/SECRET"]),
    ],
)
def test_websites_start_hidden(me, header, row, websites):
    apps = me.take("\n".join([header, *map(row.format, websites)]))
    assert [app["why_hidden"] for app in apps.values()] == ["website"] * len(websites)
    assert b"secret" not in me.stored().lower()


def test_a_package_or_a_brand_is_no_website(me):
    apps = me.take(',"March 14, 2024",Total Usage\nBooking.com,5m,5m\ncom.spotify.music,5m,5m\n')
    assert [app["hidden"] for app in apps.values()] == [False, False]


@pytest.mark.parametrize(
    "states",
    [
        ["Bildschirm aus (gesperrt)", "Bildschirm an (entsperrt)", "Gerät heruntergefahren"],
        ["Pantalla apagada", "Pantalla encendida (bloqueada)"],
        ["Экран выключен (заблокирован)", "屏幕关闭", "画面オン"],
        ["Skrini imewaka (imefungwa)", "Skrini imewaka (wazi)", "Skrini imezimwa (imefungwa)"],
    ],
    ids=["de", "es", "other scripts", "a language that no list has"],
)
def test_app_usage_s_states_and_notifications_are_no_apps(me, states):
    apps = ["Screen Doodler", "Noter (Work)", "Noter (Dual)", "Chatter (Work)"]
    rows = [f"{name},14/03/2024,09:00:00,0:10:00" for name in states + apps]
    rows.append("Arifa imetumwa (SECRET),14/03/2024,09:00:00,0:00:00")
    found = me.take("\n".join(["App name,Date,Time,Duration", *rows]))
    assert {row["label"] for row in found.values()} == set(apps)
    assert b"secret" not in me.stored().lower()


def summary(minutes, days, title=""):
    totals = "".join(f"{day},0:01:00\n" for day in days)
    return (
        f"App name,Usage time,Access count\norg.x.a,0:{minutes}:00,1\n\n"
        f'Date,Usage time\n{totals}\n"{title}"\nCreated by App Usage\n'
    )


def test_summaries_add_up_only_where_their_days_differ(me):
    files = [summary(10, ["3/14/24"]), summary(35, ["3/15/24", "3/14/24"]), summary(5, ["3/16/24"])]
    for order in permutations(files):
        for n, text in enumerate(order):
            me.take(text, name=f"AUM_{n}.csv")
        assert amounts(me) == {"org.x.a": (2400, 2)}
        me.run("forget", "--all")


@pytest.mark.parametrize(
    ("title", "name", "day"),
    [
        ("Usage history, March 4, 2024", "x.csv", "2024-03-04"),
        ("Usage history, 3 April 2024", "x.csv", "2024-04-03"),
        ("Historique, 3 avril 2024", "AUM_V4_Usage_2024-04-04_02-00-00.csv", "2024-04-03"),
    ],
)
def test_a_summary_s_title_or_name_settles_day_and_month(me, title, name, day):
    me.take(summary(10, ["3/4/24"], title), name=name)
    assert me.json("sources")["sources"][0]["last"] == day
    assert "--dates" in me.refuse(summary(10, ["3/4/24"]))


@pytest.mark.parametrize(
    "name",
    [
        "s-2024-03-{}",
        "202403{} s",
        "s_{}.03.2024",
        "s 03-{}-2024",
        "s {} March 2024",
        "Mar {}, 2024",
        "s-03-{}",
        "s {} March",
    ],
)
@pytest.mark.parametrize(("minutes", "total"), [((50, 30, 40), 120), ((30, 40, 50), 50)])
def test_files_named_for_days_add_up_unless_they_are_running_totals(me, name, minutes, total):
    for n in (2, 0, 1, 0):
        me.take(f"app,minutes\norg.x.a,{minutes[n]}\n", name=name.format(14 + n) + ".csv")
    assert me.seconds() == {"org.x.a": 60 * total}
    assert len(me.json("sources")["sources"]) == 1


@pytest.mark.parametrize(
    ("files", "minutes"),
    [
        pytest.param({"u-2024-01": 3000, "u-2024-02": 2000}, 5000, id="months"),
        pytest.param({"u-2024-03-14": 3000, "u-2024-03-15": 2900}, 2900, id="too much for a day"),
        pytest.param({"u-2024-03-14": 50, "u-2024-03-14 (1)": 40}, 40, id="saved again"),
        pytest.param({"u-2024-03-14": 50, "renamed": 50}, 50, id="a copy"),
        pytest.param({"phone-2024-03-14": 50, "tablet-2024-03-14": 20}, 70, id="two devices"),
        pytest.param({"2024-03-01_2024-03-07": 5, "2024-03-08_2024-03-14": 9}, 14, id="weeks"),
    ],
)
def test_other_dates_in_names(me, files, minutes):
    for name, amount in files.items():
        me.take(f"app,minutes\norg.x.a,{amount}\n", name=f"{name}.csv")
    assert me.seconds() == {"org.x.a": 60 * minutes}


def test_a_title_may_name_the_day(me):
    for day, minutes in [(14, 50), (15, 30)]:
        me.take(f"Screen time on 2024-03-{day}\napp,minutes\norg.x.a,{minutes}\n")
    assert me.seconds() == {"org.x.a": 4800}


@pytest.mark.parametrize(
    ("table", "line"),
    [
        ("app,date,hours\na,2024-03-14,15\nb,2024-03-14,15\na,2024-03-14,15\n", 4),
        ("App name,Date,Time,Duration\na,3/14/24,10:00:00,41:00:00\n", 2),
        (',"March 14, 2024",Total Usage\na,1h,1h\nb,41h,41h\n', 3),
        ("app,date,hours\na,2024-03-04,41\na,2024-03-11,200\n", 3),
    ],
)
def test_more_hours_than_a_day_or_week_has_are_refused(me, table, line):
    assert f"line {line} brings" in me.refuse(table)


@pytest.mark.parametrize(
    "table",
    [
        "app,date,hours\na,2024-03-01,41\na,2024-04-01,9\n",
        "app,date,hours,device\na,2024-03-14,25,x\na,2024-03-14,25,y\n",
        "app,start,end\na,2024-03-14 00:00,2024-03-16 02:00\n",
    ],
)
def test_long_times_that_can_be(me, table):
    assert me.take(table)["a"]["seconds"] == 50 * 3600
