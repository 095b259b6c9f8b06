"""Members drop out, cheat and lie, and the group carries on."""

import simulation
from simulation import datasets

JUNK = "org.example.junk"

usage = datasets.generate(members=12, seed=1)


async def main() -> None:
    async with simulation.open_cluster(usage, transport="memory", seed=1) as cluster:

        async def ask(when: str) -> None:
            outcome = await cluster.recommend("member1", top=99)
            counted = outcome.result["counted"]
            print(f"{when}: {counted} counted, {outcome.cohort} scoring.", *outcome.apps[:2])
            if JUNK in outcome.apps:
                print(f"{JUNK} is number {outcome.apps.index(JUNK) + 1}.")

        cluster.corrupt("member5", bad_ballots=True)
        cluster.corrupt("member6", false_releases=True)
        await ask("A bad ballot and a false release")

        await cluster.drop("member12")
        cluster.corrupt("member11", bad_shares=True)
        await ask("One gone, one caught cheating")

        for liar in "member2", "member4", "member7", "member10":
            cluster.corrupt(liar, inflate=[JUNK])
        await cluster.next_period()
        await ask("Four push an app")


simulation.run(main, "memory")
