"""The attacks on the published schemes. None of them touches the Paillier key's strength, so the
runs use a short one."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import partial

from simulation.attacks.audit.scene import Attack, Findings, Judged, Scene
from simulation.harness.life import EDGE
from simulation.published import formula
from simulation.published.formula import Weights
from simulation.published.parties import Upload
from simulation.published.schemes import Scheme, open_scheme

_KEY_BITS = 512


async def attacks(scene: Scene, protocol: str) -> Findings:
    first = {name: own for name, own in scene.usage.items() if name == scene.curious}
    async with open_scheme(first, protocol, key_bits=_KEY_BITS) as scheme:
        received = scheme.online[EDGE].transcript = []
        found = await _as_they_join(scene, scheme)
        uploads = {sender: m.masked for sender, m in received if isinstance(m, Upload)}
        seen = {member: uploads[scheme.id(member)] for member in scene.others}
        found |= _at_the_edge(scene, seen, scheme.mask(scene.curious, scheme.period))
        found[Attack.ONE_HOT, None] = [await _one_hot(scene, scheme, v, 1) for v in scene.victims]
        repeated = await _one_hot(scene, scheme, scene.victims[0], scene.repeats)
        return found | {(Attack.REPEATED, None): [repeated]}


def _at_the_edge(scene: Scene, uploads: formula.Period, mask: int) -> Findings:
    """Every member knows the mask, and the edge alone finds it as a common factor."""
    values = [value for own in uploads.values() for each in own.values() for value in each]
    common = math.gcd(*values)
    common //= formula.ONE * common // max(values)  # if the true values share a factor too

    def divided(by: int) -> list[Judged]:
        return [
            _judge(scene, member, {app: sum(each) // by for app, each in own.items()})
            for member, own in uploads.items()
        ]

    return {
        (Attack.GCD, None): divided(common),
        (Attack.EDGE_AND_ONE, None): divided(mask),
        (Attack.EDGE_AND_ALL, None): divided(mask),
    }


async def _as_they_join(scene: Scene, scheme: Scheme) -> Findings:
    """Ask before and after each victim joins. N gives away how many use each app."""
    for member in scene.others[: -len(scene.victims)]:
        await scheme.join(member, scene.usage[member])
    by_sums, by_counts = [], []
    before = await scheme.ask(scene.curious, _alike)
    for victim in scene.victims:
        await scheme.join(victim, scene.usage[victim])
        after = await scheme.ask(scene.curious, _alike)
        by_sums.append(_judge(scene, victim, Counter(after.q) - Counter(before.q)))
        by_counts.append(scene.judge(victim, (a for a in after.n if after.n[a] != before.n.get(a))))
        before = after
    return {(Attack.WITHOUT, None): by_sums, (Attack.JOIN, None): by_counts}


async def _one_hot(scene: Scene, scheme: Scheme, victim: str, times: int) -> Judged:
    total = Counter[str]()
    for _ in range(times):
        total.update((await scheme.ask(scene.curious, partial(_only, scheme.id(victim).hex()))).q)
    return _judge(scene, victim, {app: value // times for app, value in total.items()})


def _alike(weights: Weights) -> Weights:
    return {period: dict.fromkeys(members, 1) for period, members in weights.items()}


def _only(victim: str, weights: Weights) -> Weights:
    return {period: {j: int(j == victim) for j in members} for period, members in weights.items()}


def _judge(scene: Scene, member: str, sums: Mapping[str, int]) -> Judged:
    """Names travel in the clear here, so a hit also needs the exact UB + RB + CB."""
    true = {app: sum(each) for app, each in formula.behaviours(scene.usage[member]).items()}
    return scene.judge(member, (app for app, n in sums.items() if n and true.get(app, n) == n))
