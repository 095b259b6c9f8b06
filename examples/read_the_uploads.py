"""The Service Provider of PPMARS-S reads a member's profile with one GCD."""

import math

import simulation
from simulation import datasets
from simulation.published.formula import ONE
from simulation.published.parties import Upload

usage = datasets.generate(members=5, seed=1)


async def main() -> None:
    # The key's length plays no part in this attack, so a short one saves time.
    async with simulation.open_scheme(usage, "published-s", key_bits=1024) as scheme:
        received = scheme.online[simulation.EDGE].transcript = []
        await scheme.recommend("member1")

    uploads = {sender: each.masked for sender, each in received if isinstance(each, Upload)}
    mask = math.gcd(*(ub for own in uploads.values() for ub, _, _ in own.values()))
    for app, (ub, _, _) in uploads[scheme.id("member2")].items():
        print(f"{ub // mask / ONE:.4f} {app}")


simulation.run(main, "memory")
