import json
import sys

import pytest

CAMERA, INTERNET = "android.permission.CAMERA", "android.permission.INTERNET"


def total(app, time, launches=5, last="2024-06-05 10:00:00"):
    return (
        f'      package={app} totalTimeUsed="{time}" lastTimeUsed="{last}" '
        f'totalTimeVisible="99:00:00" totalTimeFS="99:00:00" appLaunchCount={launches} \n'
    )


def dump(start=1700000000123, **blocks):
    text = 'user=0 \n  Last 24 hour events (timeRange="5/6/2024, 6:30\u202fp. m." )\n'
    text += (
        '    time="2024-06-05 10:00:00" type=UNKNOWN_TYPE_34 package=org.x.a channelId=SECRET x\n'
    )
    for series, totals in blocks.items():
        text += f"  In-memory {series} stats\n    packages\n{totals}"
        text += "    ChooserCounts\n      package=org.x.a \n"
        text += '    configurations\n      config=es-v33 totalTime="05:03" count=29\n'
    text += "  Database Summary:\n"
    for series in blocks:
        text += f"    {series} stats files: 2, sorted list of files:\n"
        text += f'      {start - 10**11}="x"\n      {start}="x"\n'
    return text + "user=999 \n  In-memory yearly stats\n" + total("org.x.a", "5000:00:00")


PACKAGES = f"""Permissions:
  Permission [org.x.OWN] (1):
Packages:
  Package [org.x.a] (1):
    pkgFlags=[ HAS_CODE UPDATED_SYSTEM_APP ]
    declared permissions:
      org.x.DECLARED: prot=signature, INSTALLED
    requested permissions:
      {CAMERA}: restricted=true
      {INTERNET}
    install permissions:
      {INTERNET}: granted=true
    User 0: installed=true
    User 999: installed=false
  Package [org.x.plain] (2):
    pkgFlags=[ SYSTEM HAS_CODE ]
  Package [org.x.removed] (3):
    User 0: installed=false

Hidden system packages:
  Package [org.x.a] (4):
    requested permissions:
      android.permission.STALE
"""
GRANTED = f"""Packages:
  Package [org.x.a] (1):
    install permissions:
      {INTERNET}: granted=true
    User 0: installed=true
      runtime permissions:
        android.permission.READ_SMS: granted=false, flags=[ USER_SET ]
      disabledComponents:
        org.x.a.Receiver
  Package [org.x.silent] (2):
    userId=10001
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_totals_come_from_the_block_with_most_time(me, encoding):
    never = total("org.x.unused", "00:00", 0, "1969-12-31 19:00:00")
    text = dump(
        daily=total("org.x.a", "20:01", 1),
        monthly=total("org.x.a", "1000.10.51", 70) + total("org.x.launcher", "9:00:00") + never,
        yearly=total("org.x.a", "3:00:00", 9),
    )
    for _ in range(2):
        apps = me.take(text.replace("\n", "\r\n").encode(encoding))
        assert [(a["seconds"], a["launches"], a["rb"]) for a in apps.values()] == [(3600651, 70, 1)]
    assert me.profile().excluded == {"org.x.a", "org.x.unused"}
    assert b"SECRET" not in me.stored()


def test_another_app_s_later_use_does_not_make_an_app_abandoned(me):
    old = total("org.x.old", "50:00:00", 300, "2024-02-01 10:00:00")
    me.take(dump(yearly=total("org.x.a", "20:00") + old))
    me.run("unhide", "--unlisted")
    assert me.profile().trust == {"org.x.a": 1, "org.x.old": 1}


@pytest.mark.parametrize(
    ("start", "seconds"),
    [
        pytest.param(1700000000123, 1800, id="a later dump"),
        pytest.param(1700000004000, 1800, id="the clock was corrected"),
        pytest.param(1700000000123 + 10**11, 3000, id="the next period"),
        pytest.param(1700500000000, 3000, id="another phone"),
    ],
)
def test_a_second_dump(me, start, seconds):
    for _ in range(2):
        me.take(dump(yearly=total("org.x.a", "20:00")))
        me.take(dump(start, yearly=total("org.x.a", "30:00")))
        assert me.seconds() == {"org.x.a": seconds}


def test_old_phones_have_no_launches_and_localised_dates(me):
    line = '  package=org.x.a totalTime="20:01" lastTime="6/5/24 10:00 AM"\n'
    row = me.take("user=0\n In-memory weekly stats\n" + line)["org.x.a"]
    assert (row["seconds"], row["launches"], row["rb"]) == (1201, None, 0.5)


def test_stored_periods_in_raw_numbers_add_up(me):
    line = "package=org.x.a totalTimeUsed=60000 lastTimeUsed=1700000500000 appLaunchCount=2\n"
    me.take(f"user=0\ninterval=daily\nfile=1700000000000\n{line}file=1700086400000\n{line}")
    assert me.seconds() == {"org.x.a": 120}


def test_a_locked_phone_and_a_cut_off_dump(me):
    assert "Unlock" in me.refuse(dump(daily=""))
    assert "line 3" in me.refuse('user=0\nIn-memory daily stats\npackage=a.b totalTimeUsed="1:')


def test_listed_packages_are_not_recommended(me):
    me.take("package:org.x.a\r\npackage:/data/app/~~x==/base.apk=org.x.b uid:10\r\n")
    assert (me.profile().excluded, me.profile().trust) == ({"org.x.a", "org.x.b"}, {})


def test_requested_permissions_outrank_granted_ones(me):
    me.take(GRANTED)
    me.run("unhide", "--unlisted")
    assert me.profile().permissions == {"org.x.a": {INTERNET, "android.permission.READ_SMS"}}
    me.take(PACKAGES)
    me.take(GRANTED)
    me.run("unhide", "org.x.plain")
    assert me.profile().permissions == {"org.x.a": {CAMERA, INTERNET}, "org.x.plain": set()}
    assert me.profile().excluded == {"org.x.a", "org.x.plain", "org.x.silent"}
    assert me.json("sources")["sources"][0]["preinstalled"] == 1


@pytest.fixture
def fake_adb(tmp_path, monkeypatch):
    def install(replies):
        program, log = tmp_path / "adb", tmp_path / "adb.log"
        program.write_text(
            f"#!{sys.executable} -S\nimport sys\ncommand = ' '.join(sys.argv[2:])\n"
            f"print(*sys.argv[1:], file=open({str(log)!r}, 'a'), flush=True)\n"
            f"print({json.dumps(replies)}.get(command) or sys.exit('no devices found'))\n"
        )
        program.chmod(0o700)
        return log

    monkeypatch.setenv("PATH", str(tmp_path))
    return install


def test_adb_only_reads(me, fake_adb):
    usage = dump(yearly=total("org.x.a", "20:00") + total("x;reboot", "20:00"))
    replies = {
        "dumpsys usagestats": usage,
        "dumpsys usagestats file": "user=0\n In-memory daily stats",
        "pm list packages --user 0": "package:org.x.a\npackage:org.x.idle",
        "dumpsys package": GRANTED,
        "dumpsys package org.x.a": PACKAGES,
    }
    log = fake_adb(replies)
    me.run("import", "--adb")
    assert log.read_text().splitlines() == [f"shell {command}" for command in replies]
    me.run("unhide", "--unlisted")
    assert me.profile().permissions["org.x.a"] == {CAMERA, INTERNET}
    assert "org.x.idle" in me.profile().excluded
    assert me.take(usage)["org.x.a"]["seconds"] == 1200


def test_adb_failures_name_the_cause(me, fake_adb):
    assert "platform tools" in me.run("import", "--adb", status=1)
    fake_adb({})
    assert "no devices found" in me.run("import", "--adb", status=1)
    assert not me.home.exists()


# What dumpsys.cpp appends after its 10 s, before it exits with 0.
TIMED_OUT = "\n*** SERVICE '{}' DUMP TIMEOUT (10000ms) EXPIRED ***\n\n"
WHOLE = dump(daily=total("org.x.a", "01:00"), yearly=total("org.x.a", "20:00"))
CUT = WHOLE.partition("  In-memory yearly")[0] + TIMED_OUT.format("usagestats")


def test_a_dump_that_ran_out_of_time_is_refused(me):
    for cut in (CUT, PACKAGES + TIMED_OUT.format("package"), TIMED_OUT.format("usagestats")):
        assert "dumpsys -t" in me.refuse(cut)
    assert me.take(WHOLE + TIMED_OUT.format("wifi"))["org.x.a"]["seconds"] == 1200


def test_adb_gives_a_slow_phone_more_time(me, fake_adb):
    fake_adb({"dumpsys usagestats": CUT, "dumpsys -t 100 usagestats": CUT})
    assert "did not finish" in me.run("import", "--adb", status=1)
    fake_adb({"dumpsys usagestats": CUT, "dumpsys -t 100 usagestats": WHOLE})
    me.run("import", "--adb")  # and all else fails, which costs only the facts
    assert me.seconds() == {"org.x.a": 1200}


def test_a_list_with_an_error_about_another_user_is_read(me):
    error = "Error: java.lang.SecurityException: Shell does not have permission to access user 150"
    me.take(f"{error}\npackage:org.x.a\n")
    assert me.profile().excluded == {"org.x.a"}


def test_a_list_of_all_packages_does_not_spoil_one_of_chosen_apps(me):
    me.take("package:android\npackage:org.x.a\npackage:org.x.vendor\n")
    assert me.take("package:org.x.a\n").keys() == {"org.x.a"}
