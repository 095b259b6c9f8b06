"""What a release stored opens, whole, in every later one. The files hold each shape of source."""

import shutil
from pathlib import Path


def test_usage_of_format_1_opens_whole(me):
    shutil.copytree(Path(__file__).with_name("format-1"), me.home / "usage")
    me.take("app,minutes\norg.x.new,1\n", "--device", "new")  # which rewrites the history
    assert me.seconds() == {
        "org.x.a": 3600,
        "com.tinder": 1800,
        "org.x.secret": 1200,
        "org.x.table": 600,
        "org.mozilla.firefox": 600,
        "org.videolan.vlc": 300,
        "org.x.new": 60,
    }
    assert me.json("unhide", "--unlisted") == {"unhidden": ["org.x.a", "org.x.new", "org.x.table"]}
    assert me.json("profile")["hidden"] == ["org.x.secret"]
    assert me.profile().permissions["org.x.table"] == {"android.permission.READ_CONTACTS"}
    assert "android.permission.CAMERA" in me.profile().permissions["org.x.a"]
