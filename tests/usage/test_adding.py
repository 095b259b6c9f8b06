"""Apps that count without a record of use, and finding an app by what was typed."""

import msgspec
import pytest

from peer.service.usage import Usage
from ppmars.errors import Failure

FIREFOX, CHROME, VLC = "org.mozilla.firefox", "com.android.chrome", "org.videolan.vlc"


def test_an_app_that_i_say_i_use_is_trusted(me):
    assert me.json("add", "firefox", "Google Chrome", FIREFOX) == {"added": [FIREFOX, CHROME]}
    me.run("add", "vlc.exe")
    assert me.profile().trust == {FIREFOX: 1, CHROME: 1, VLC: 1}
    assert me.apps()[VLC]["seconds"] is None
    assert me.json("forget", "added") == {"forgotten": ["added"]}
    assert me.profile().trust == {}


def test_a_name_may_be_typed_without_quotes_or_with_a_stray_space(me):
    added = me.json("add", "Google", "Maps", "Fire fox", "vlc")["added"]
    assert added == ["com.google.android.apps.maps", FIREFOX, VLC]


def test_adding_lets_in_nothing_that_is_hidden(me):
    me.run("hide", "Firefox")
    said = me.run("add", "Tinder", "Wombat Notes", "Firefox")
    assert "Tinder is hidden (dating)" in said
    assert "Wombat Notes is hidden (not in the directory)" in said
    assert "Firefox is hidden (you hid it)" in said
    assert me.profile().trust == {}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("firefx", "Did you mean Firefox?"),
        ("MoMo", "Give one of: com.immomo.momo, "),
        ("explorer.exe", "part of a system"),
    ],
)
def test_a_slip_adds_nothing(me, typed, cause):
    assert cause in me.run("add", "Chrome", typed, status=1)
    assert me.apps() == {}


def test_an_empty_name_is_refused(me):
    assert "empty" in me.run("add", " ", status=1)


def test_a_near_name_can_be_insisted_on(me):
    assert me.json("add", "--unlisted", "firefx") == {"added": ["firefx"]}


def test_an_installed_app_counts_less_than_one_in_use(me):
    me.take(f"package:{FIREFOX}\npackage:{VLC}\npackage:com.tinder\npackage:org.x.a\n")
    me.take("app,minutes\nFirefox,50\nVLC,0.1\n")
    assert me.profile().trust == {FIREFOX: 1, VLC: 0.5}


def test_an_app_that_came_with_the_phone_does_not(me):
    entry = " Package [{}] (1):\n  flags=[ {} ]\n".format
    me.take(f"Packages:\n{entry(CHROME, 'SYSTEM HAS_CODE')}{entry(VLC, 'HAS_CODE')}")
    assert (me.profile().trust, me.profile().excluded) == ({VLC: 0.5}, {VLC, CHROME})


def test_nor_does_any_of_a_list_that_cannot_tell(me):
    me.take(f"package:android\npackage:{CHROME}\npackage:org.x.vendor\n")
    assert me.json("profile") == {"apps": [], "hidden": [], "privacy_preference": {}}
    assert me.profile().excluded == {CHROME, "org.x.vendor"}


def test_search_shows_entries_and_stores_nothing(me):
    first = me.json("search", "firefox")["apps"][0]
    assert list(first) == ["app", "label", "summary", "category", "platforms", "link", "sensitive"]
    assert (first["app"], first["category"], first["sensitive"]) == (FIREFOX, "browser", False)
    assert CHROME in me.run("search", "google", "chrome")
    assert len(me.json("search", "browser", "--limit", 3)["apps"]) == 3
    assert "nothing for" in me.run("search", "wombat quokka")
    assert not me.home.exists()


def test_find_gives_one_key(me):
    me.take("app,label,minutes\norg.x.a,Wombat,5\norg.x.b,Quokka,5\norg.y.b,Quokka,5\n")
    find = Usage(me.home).find
    found = map(find, ["wombat", "chrome.exe", "org.y.b", "Nobody Knows"])
    assert list(found) == ["org.x.a", CHROME, "org.y.b", "nobody-knows"]
    with pytest.raises(Failure, match="Give one of: org.x.b, org.y.b"):
        find("Quokka")


def test_every_result_of_the_api_is_plain_data(me):
    usage = Usage(me.home)
    results = [
        usage.import_([me.file("app,minutes\nFirefox,50\n")]),
        *(usage.add(["VLC"]), usage.hide(["VLC"]), usage.profile(), usage.unhide(["VLC"])),
        *(usage.sources(), usage.search("vlc"), usage.forget(None)),
    ]
    for result in results:
        one = result[0] if isinstance(result, list) else result
        assert msgspec.json.decode(msgspec.json.encode(one), type=type(one)) == one
