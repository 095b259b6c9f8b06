"""Two records of one device never add up, and records of different days do."""

import platform
import time
from itertools import combinations, pairwise, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peer.service.usage import Usage
from peer.usage import history
from peer.usage.records import parts, runs
from peer.usage.records.ledger import Ledger
from peer.usage.records.phone import Period, Phone, Total
from peer.usage.records.source import THIS_COMPUTER, Facts
from peer.usage.records.tally import Count, Tally
from peer.usage.records.timeline import Timeline
from ppmars import storage

DUMP = """user=0
In-memory daily stats
beginTime=1709287200000
package=org.x.a totalTimeUsed=600000 lastTimeUsed=1709300000000 appLaunchCount=2
"""


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    def move(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be set")
    move("UTC")
    yield move
    monkeypatch.undo()
    time.tzset()


def stayfree(**minutes):
    days = "".join(f"2024-03-0{day[1:]}," for day in minutes)
    return f",{days}Total Usage\norg.x.a," + "".join(f"{n}m," for n in minutes.values())


def test_one_phone_counts_each_day_once_in_any_order(me, export):
    events = [(0, 500, "org.x.a"), (86400, 120, "org.x.a")]
    records = [DUMP, stayfree(d2=3, d3=5), export(events, host="unknown", key="package")]
    for order in permutations(records):
        for record in order:
            me.take(record)
        assert me.seconds() == {"org.x.a": 600 + 180 + 300}
        me.run("forget", "--all")


def test_the_import_says_what_it_took_for_one_phone(me):
    assert "one device" not in me.run("import", me.file(DUMP))
    assert "android and stayfree are taken for one" in me.run("import", me.file(stayfree(d1=4)))


@pytest.mark.parametrize(
    ("first", "second", "seconds"),
    [("phone", "Phone", 600), ("", "android", 600), ("phone", "tablet", 840), ("", "tablet", 840)],
)
def test_the_user_says_which_device(me, first, second, seconds):
    for _ in range(2):
        me.take(DUMP, "--device", first)
        me.take(stayfree(d1=4), "--device", second)
        assert me.seconds() == {"org.x.a": seconds}


def test_an_evening_is_one_day_in_the_owner_s_zone(me, export, zone):
    zone("PST8")
    me.take(export([(16 * 3600, 240, "org.x.a")], host="unknown", key="package"))  # 2 March in UTC
    me.take(stayfree(d1=4))
    assert me.seconds() == {"org.x.a": 240}


@pytest.mark.parametrize(("host", "seconds"), [("DESK.local", 900), ("laptop", 1300)])
def test_a_scan_and_activitywatch_on_one_computer_do_not_add_up(
    me, export, monkeypatch, host, seconds
):
    monkeypatch.setattr(platform, "node", lambda: "desk")
    me.take(export([(0, 400, "org.x.a")], host=host))
    for kind, amount in [("UserAssist", 900), ("Steam", 800)]:
        tally = Tally(format=kind, name=kind.lower(), device=THIS_COMPUTER)
        tally.add(tally.note("org.x.a"), Count(amount))
        Usage(me.home).keep([tally])
    assert me.seconds() == {"org.x.a": seconds}


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(1, 3), st.integers(0, 9)), max_size=6))
def test_the_total_is_the_best_choice_of_parts_that_do_not_overlap(drawn):
    found = sorted((start, start + length, float(n), None) for start, length, n in drawn)
    choices = (c for size in range(1, 7) for c in combinations(found, size))
    apart = (c for c in choices if all(a[1] <= b[0] for a, b in pairwise(c)))
    assert parts.total(found) == (max((sum(p[2] for p in c) for c in apart), default=None), None)


OLD = {"firefox.exe": 60, "org.mozilla.firefox": 30, "org.x.a": 5}
EVENTS = [(0, 60_000, 0), (10**6, 30_000, 1), (10**7, 5000, 2)]


@pytest.mark.parametrize(
    "content",
    [
        (Timeline, {"apps": {app: n for n, app in enumerate(OLD)}, "events": EVENTS}),
        (Ledger, {"rows": {app: {"2024-03-01": (s, None)} for app, s in OLD.items()}}),
        (Phone, {"periods": [Period("daily", 1, {a: Total(s, 1, None) for a, s in OLD.items()})]}),
        (Tally, {"counts": {app: Count(s) for app, s in OLD.items()}}),
    ],
    ids=lambda content: content[0].__name__,
)
def test_stored_names_that_are_now_one_app_keep_all_their_use(me, content):
    shape, fields = content
    facts = {app: Facts() for app in OLD} | {"firefox.exe": Facts(categories=("mine",))}
    storage.save(me.home / history.FILE, [shape(format="x", name="x", facts=facts, **fields)])
    assert me.seconds() == {"org.mozilla.firefox": 90, "org.x.a": 5}
    assert history.load(me.home)[0].facts["org.mozilla.firefox"].categories == ("mine",)


def test_a_stored_website_takes_no_app_s_name(me):
    facts = {"booking.com": Facts(categories=("website",))}
    rows = {"booking.com": {"": (60, None)}}
    storage.save(me.home / history.FILE, [Ledger(format="x", name="x", facts=facts, rows=rows)])
    assert me.seconds() == {"booking.com": 60}


def test_absence_that_format_1_did_not_store_stays_absence(me, export):
    windows = [(300 * n, 300, ("org.x.a", "org.x.b")[n % 2]) for n in range(8)]
    me.take(export(windows, [(0, 600, "not-afk"), (600, 1800, "afk")]))
    with history.editing(me.home) as (stored,):
        stored.away = None
    me.take(export([(86400, 10, "org.x.a")], [(86400, 10, "not-afk")]))
    assert me.seconds() == {"org.x.a": 310, "org.x.b": 300}


def stretches(marks):
    ordered = sorted(marks)
    return [(start, end, 0) for start, end in zip(ordered[::2], ordered[1::2], strict=False)]


@given(*[st.sets(st.integers(0, 40)).map(stretches)] * 2)
def test_runs_are_cut_to_the_periods_and_to_the_time_between(found, periods):
    def moments(some):
        return [at for start, end, _ in some for at in range(start, end)]

    inside = set(moments(periods))
    assert moments(runs.within(found, periods)) == [at for at in moments(found) if at in inside]
    outside = runs.within(found, runs.between(periods))
    assert moments(outside) == [at for at in moments(found) if at not in inside]
