"""A keeper cannot get two draws of an app by starting with a short row."""

import pytest
from groups import cluster

from peer import directory
from peer.group import counting, voter
from protocol.limits import HASHED


def test_the_shipped_directory_fills_the_least_row():
    assert HASHED + directory.size() >= voter._LEAST_LENGTH


@pytest.mark.parametrize("missing", [0, 1])
async def test_nobody_draws_in_a_row_shorter_than_the_first_directory(autojump_clock, missing):
    async with cluster(4) as group:
        keeper = group.states["ann"]
        keeper.note(wish=True)
        counting.keep_terms(keeper, voter._LEAST_LENGTH - missing, group.now())
        await group.settle()
        assert group.states["ben"].group.term
        assert [bool(state.notes.votes) for state in group.states.values()] == [not missing] * 4
