"""Tips name what the directory cannot, bring permissions, and stay text."""

import json

import pytest

from peer.group import tips
from protocol.group.cards import Tip, Tips
from protocol.parcels import Kind
from simulation.harness.lab import LOOPBACK

HOSTILE = "\x1b]0;x\x07\x1b[2J[red]\u202e\nend"


def test_a_tip_reaches_the_others_under_its_authors_name(six):
    six.edge()
    given = six.text("ben", "tip", "signal", "--note", "Calls", "--link", "https://signal.org")
    assert "Run `peer sync` to tell the others" in given
    six.sync("ben", "cat")
    [tip] = six.peer("cat", "tips")["tips"]
    assert (tip["label"], tip["author"], tip["note"]) == ("Signal", "ben", "Calls")
    assert six.peer("ben", "told")["tips"] == [tip]
    assert six.peer("cat", "told")["tips"] == []

    assert "no tip" in six.error("cat", "tip", "signal", "--undo")
    six.peer("ben", "tip", "signal", "--undo")
    six.sync("ben", "cat")
    assert "Nobody has given a tip" in six.text("cat", "tips")


def test_a_tip_names_the_votes_at_a_hashed_position(family):
    secret = "org.example.knitting"
    for name in family.six:
        own = dict.fromkeys([secret] * (name != "ann"), 1e5)
        family.load(name, family.usage[name] | own)
    family.enter("ann", edge=family.edge())
    for name in family.six[1:]:
        family.enter(name, family.invite())
    for _ in range(3):
        family.sync(*family.six)
    assert secret not in family.apps("ann", "--top", 100)
    assert f"peer tip {secret}" in family.text("ben", "status")

    family.peer("ben", "tip", secret)
    family.sync("ben", "ann", "cat")
    rows = family.peer("ann", "recommend", "--top", 100)["recommendations"]
    assert [row["tipped_by"] for row in rows if row["app"] == secret] == ["ben"]
    assert family.peer("ann", "tips")["tips"][0]["votes"] >= 3
    assert "peer tip" not in family.text("cat", "status")


def test_avoid_says_how_to_get_permissions_and_a_tip_brings_them(six):
    wary, safe = six.apps("ann")[:2]
    assert "from a member's `peer tip`" in six.text("ann", "recommend", "--avoid", "location")
    assert six.peer("ann", "recommend", "--avoid", "location", "--save")["avoided"] > 0
    assert not six.apps("ann")

    def build(permission):
        return {"manifest": {"versionCode": 1, "usesPermission": [{"name": permission}]}}

    asks = {wary: "ACCESS_FINE_LOCATION", safe: "CAMERA"}
    packages = {
        app: {"metadata": {}, "versions": {"0": build(f"android.permission.{permission}")}}
        for app, permission in asks.items()
    }
    index = six.folder / "index-v2.json"
    index.write_text(json.dumps({"repo": {"timestamp": 1}, "packages": packages}))
    six.peer("ben", "import", index)
    six.peer("ben", "tip", wary), six.peer("ben", "tip", safe)
    six.edge()
    six.sync("ben", "ann")
    [row] = six.peer("ann", "recommend")["recommendations"]
    assert (row["app"], row["permissions"], row["tipped_by"]) == (safe, ["camera"], "ben")
    assert wary in six.apps("ann", "--avoid", "none", "--save", "--top", 100)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["signal", "--note", HOSTILE], "one line of plain text"),
        (["signal", "--note", "x" * 281], "at most 280"),
        (["signal", "--link", "javascript:alert(1)"], "no web address"),
        (["tinder"], "is hidden"),
    ],
)
def test_a_bad_tip_is_refused(six, arguments, cause):
    six.peer("ben", "add", "tinder")
    assert cause in six.error("ben", "tip", *arguments)
    assert six.peer("ben", "tips") == {"tips": []}


def test_a_modified_members_name_and_tip_stay_text(six):
    six.edge()
    six.load("gus", six.usage["gus"])
    six.enter("gus", six.invite(), called=HOSTILE)
    said = six.text("ann", "sync", *LOOPBACK)
    six.sync("gus")
    state, app = six.state("gus"), six.apps("ann")[0]
    forged = [Tip(name, HOSTILE, HOSTILE, HOSTILE, None, 2**40) for name in (app, HOSTILE)]
    state.publish(Kind.TIPS, Tips(tuple(forged)), 1)
    assert len(tips.mine(state)) == 2
    six.sync("gus", "ann")

    said += "".join(six.text("ann", command) for command in ("tips", "recommend", "status"))
    said += six.error("ann", "evict", "nobody") + six.text("ann", "evict", HOSTILE)
    assert said.count("[red]") >= 6
    assert said.replace("\n", "").isprintable()
    assert "\nend" not in said
    assert {tip["link"] for tip in six.peer("ben", "tips")["tips"]} <= {None}
