"""The poll on real nodes."""

from contextlib import suppress

import pytest

from ppmars.errors import Failure
from simulation import open_cluster

USAGE = {
    f"member{place}": {f"org.example.app{n}": 60.0 for n in range(30) if (n + 1) * place % 7 < 3}
    for place in range(13)
}


@pytest.mark.trio
async def test_thirteen_who_join_in_turn_end_with_the_votes_of_thirteen_at_once(autojump_clock):
    first, *others = USAGE
    async with open_cluster(USAGE) as cluster:
        await cluster.recommend(first)
        at_once = cluster.states[first].count

    async with open_cluster({first: USAGE[first]}) as cluster:
        sizes = []
        for name in others:
            await cluster.join(name, USAGE[name])
            with suppress(Failure):
                await cluster.recommend(name)
            sizes.append(count.members if (count := cluster.states[name].count) else 0)
        await cluster.settle()
        assert sizes == [0, 0, 4, 4, 4, 7, 7, 7, 10, 10, 10, 13]
        assert len(at_once.votes) >= 30
        assert all(state.count.votes == at_once.votes for state in cluster.states.values())
