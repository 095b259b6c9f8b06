"""Invites for many, listed and revocable."""

import shutil

import pytest

from ppmars.errors import Failure


@pytest.fixture
def club(family):
    """Ann's group, with an edge and no open invite."""
    family.enter("ann", edge=family.edge())
    family.peer("ann", "invite", "--revoke")
    return family


def names(family, of="ann"):
    return {member.name for member in family.state(of).group.members.values()}


def uses_left(family):
    return [row["uses_left"] for row in family.peer("ann", "invite", "--list")["invites"]]


def test_one_invite_lets_in_as_many_as_it_says(club):
    code = club.invite("ann", "--uses", 2)
    club.enter("ben", code)
    club.sync("ann")
    assert uses_left(club) == [1]
    club.enter("cat", code)
    club.sync("ann")
    club.enter("dan", code)
    club.sync("ann")
    assert (names(club), uses_left(club)) == ({"ann", "ben", "cat"}, [])
    with pytest.raises(Failure, match="new invite"):
        club.enter("dan", code)


def test_an_invite_is_revoked_by_its_id_or_its_line(club):
    first, second, third = (club.invite("ann", "--uses", n) for n in (2, 3, 4))
    id = club.peer("ann", "invite", "--list")["invites"][0]["id"]
    assert id in club.text("ann", "invite", "--list")
    club.peer("ann", "invite", "--revoke", id)
    club.peer("ann", "invite", "--revoke", f"peer join --group hobbies --invite {second}")
    assert uses_left(club) == [4]
    assert "no open invite" in club.error("ann", "invite", "--revoke", id)
    assert "only one" in club.error("ann", "invite", "--list", "--uses", 2, status=2)
    for name, code in ("ben", first), ("cat", second), ("dan", third):
        club.enter(name, code)
    club.sync("ann", "dan")
    assert names(club) == {"ann", "dan"}
    assert "Only the keeper" in club.error("dan", "invite", "--list")


def test_a_copy_of_the_keepers_home_revives_no_spent_invite(club):
    code = club.invite()
    shutil.copytree(club.home("ann"), club.home("copy"))
    club.enter("ben", code)
    club.sync("ann")
    club.enter("cat", code)
    club.sync("copy")
    assert names(club, "copy") == {"ann", "ben"}
