"""Trust in an app depends on that app's own history alone, or its vote would tell of others."""

import json
from datetime import date, timedelta

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from peer.usage import history, readers
from peer.usage.readers.cells import Hints
from peer.usage.summarise import summarise

FIREFOX = "org.mozilla.firefox"
OTHERS = "com.android.chrome", "com.tinder", "org.x.unlisted", "com.android.systemui"
"""A rival, one that is sensitive, one that is unlisted, and a part of the system."""


def visits(*apps):
    """(app, day, second, length). Days cluster and seconds are few, so that apps meet."""
    day = st.integers(0, 2) | st.integers(0, 200)
    visit = st.tuples(st.sampled_from(apps), day, st.integers(0, 400), st.integers(1, 150))
    return st.lists(visit, min_size=1, max_size=12)


def iso(day):
    return date(2024, 3, 1) + timedelta(day)


def table(made):
    rows = (f"{app},{iso(day)},{length}\n" for app, day, _, length in made)
    return "app,date,seconds\n" + "".join(rows)


def dump(made):
    """Each series covers other visits, so that which is the fullest depends on every app."""
    text = "user=0\n"
    for n, series in enumerate(("daily", "monthly", "yearly")):
        text += f"In-memory {series} stats\nbeginTime={1715000000000 + n}\n"
        for app in sorted({visit[0] for visit in made}):
            if own := [visit for visit in made if visit[0] == app and visit[2] % 3 != n]:
                minutes, seconds = divmod(sum(visit[3] for visit in own), 60)
                text += (
                    f'package={app} totalTimeUsed="{minutes}:{seconds:02}" '
                    f'lastTimeUsed="{iso(max(visit[1] for visit in own))} 10:00:00" '
                    f"appLaunchCount={len(own)}\n"
                )
    return text


@settings(max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    visits(FIREFOX),
    visits(*OTHERS),
    st.sets(st.sampled_from(["windows", "windows and afk", "dump", "table"]), min_size=1),
    st.dictionaries(st.sampled_from(OTHERS), st.booleans()),
)
def test_no_other_app_moves_trust(me, export, own, others, formats, choices):
    def judged(made):
        windows = [(86400 * day + second, length, app) for app, day, second, length in made]
        afk = [(0, 200, "not-afk"), (200, 100, "afk")]
        files = {
            "windows": json.dumps(export(windows)),
            "windows and afk": json.dumps(export(windows, afk, host="laptop")),
            "dump": dump(made),
            "table": table(made),
        }
        sources = []
        for name in sorted(formats):
            for source in readers.read(me.file(files[name]), Hints()):
                history.add(sources, source)
        (row,) = (row for row in summarise(sources, choices).apps if row.app == FIREFOX)
        return row.ub, row.rb, row.trust

    assert judged(own + others) == judged(own)


def test_a_rival_moves_cb_and_not_trust(me):
    alone = me.take("app,seconds\nFirefox,130\n")[FIREFOX]
    rivalled = me.take("app,seconds\nFirefox,130\nChrome,90000\n")[FIREFOX]
    assert rivalled["cb"] < alone["cb"]
    assert 0 < rivalled["trust"] == alone["trust"] < 1
