"""Members drop out, cheat and lie, and the group carries on."""

import simulation
from simulation import datasets

usage = datasets.generate(members=12, seed=1)


async def main() -> None:
    async with simulation.open_cluster(usage, transport="memory", seed=1) as cluster:

        async def ask(when: str) -> None:
            outcome = await cluster.recommend("member1", top=3)
            print(f"{when} (cohort {outcome.cohort}):", *outcome.apps)

        await ask("At first")

        await cluster.drop("member12")
        cluster.corrupt("member11", bad_shares=True)
        await ask("One gone, one caught cheating")

        for liar in "member2", "member4", "member7", "member10":
            cluster.corrupt(liar, inflate=["org.example.junk"])
        await cluster.next_period()
        await ask("Four push an app")


simulation.run(main, "memory")
