import zipfile
from random import Random

import pytest

from ppmars.errors import Failure
from simulation import datasets, groups


@pytest.fixture
def load(tmp_path):
    def load(data):
        (tmp_path / "data.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        return datasets.load(tmp_path / "data.csv")

    return load


@pytest.mark.parametrize(
    "text",
    [
        "user,app,count\nz,Café,1\na,b,2.5\nz,Café,2\nz,unused,0",
        '\ufeff"User";"App";"Count"\r\nz;Café;3\r\n;;\r\na;b;2,5\r\n',
        "Our club\n\ncount\tnote\tapp\tuser\n3\t\tCafé\tz\n2.5\tx\tb\ta\n",
    ],
)
def test_tables_load_in_first_row_order(load, text):
    assert list(load(text).items()) == [("z", {"Café": 3}), ("a", {"b": 2.5})]


@pytest.mark.parametrize(
    "row",
    [
        b'u,a,"1,234"',
        b"u,a,many",
        b"u,a,-1",
        b"u,a,nan",
        b"u,a",
        b"u,,1",
        b"u,a,1,5",
        b'u,"a,1',
        b"u,\xe9,1",
    ],
)
def test_a_bad_row_is_named(load, row):
    with pytest.raises(Failure, match=r"data\.csv, line 3"):
        load(b"user,app,count\nu,a,1\n" + row)


@pytest.mark.parametrize("text", ["", "u,a,1\n", "user,app,count\n"])
def test_a_file_without_usage_says_what_it_needs(load, text):
    with pytest.raises(Failure, match="user,app,count"):
        load(text)


def test_frappe_sums_contexts_and_keeps_unknown_packages_apart(tmp_path):
    path = tmp_path / "frappe.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("f/frappe.csv", "user\titem\tcnt\n7\t0\t1\n7\t1\t2\n7\t2\t3\n7\t0\t4\n")
    with pytest.raises(Failure, match="not Frappe"):
        datasets.load(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("f/meta.csv", "item\tpackage\n0\torg.a\n1\tunknown\n2\tunknown\n")
    assert datasets.load(path) == {"7": {"org.a": 5, "unknown.item1": 2, "unknown.item2": 3}}


def test_made_up_profiles_repeat_and_grow():
    assert datasets.generate(12, 1) == datasets.generate(12, 1) != datasets.generate(12, 2)
    large = datasets.generate(1000, 1)
    assert len(large) == 1000
    assert len({app for own in large.values() for app in own}) > 256


def test_a_taste_group_shares_a_taste():
    usage = {
        f"{taste}{n}": {taste: 1, f"own{n}": 1, taste * 2: 1} for taste in "ab" for n in range(15)
    }
    for seed in range(5):
        group = groups.by_taste(usage, 5, Random(seed))
        assert len(set(group)) == 5
        assert len({user[0] for user in group}) == 1


def test_a_friend_group_is_linked(tmp_path):
    (tmp_path / "friends.csv").write_text("user,friend\na,b\nb,c\nd,e\nc,ghost\nghost,d\n")
    friends, usage = datasets.load_friends(tmp_path / "friends.csv"), {user: {} for user in "abcde"}
    drawn = {"".join(groups.by_friendship(usage, 3, Random(n), friends)) for n in range(40)}
    assert drawn == {"abc", "bac", "bca", "cba"}
    with pytest.raises(Failure, match="linked by friendship"):
        groups.by_friendship(usage, 4, Random(1), friends)


def test_a_group_cannot_outgrow_the_data():
    with pytest.raises(Failure, match="group of 3"):
        groups.at_random({"a": {}, "b": {}}, 3, Random(1))
