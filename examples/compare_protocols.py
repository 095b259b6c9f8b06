"""One made-up group asks under each protocol, and then for real over libp2p."""

import simulation
from simulation import datasets

usage = datasets.generate(members=12, seed=1)

for protocol in "private", "published-s", "published-c":
    outcome = simulation.recommend(usage, "member1", protocol, transport="clear", top=3, seed=1)
    print(f"{protocol}, in the clear:", *outcome.apps)

outcome = simulation.recommend(usage, "member1", "private", transport="libp2p", top=3, seed=1)
print("private, over libp2p:", *outcome.apps)
