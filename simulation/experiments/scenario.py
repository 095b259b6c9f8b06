"""A script for a cluster, written in TOML. docs/simulation.md lists the keys."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from ppmars.errors import Failure
from protocol import limits
from simulation import datasets, groups
from simulation.harness import cluster, life
from simulation.harness.clear import Usage
from simulation.harness.cluster import Cluster
from simulation.harness.life import EDGE
from simulation.published.schemes import Scheme, open_scheme

Count: TypeAlias = Annotated[int, Meta(ge=1, le=limits.MEMBERS)]
Who: TypeAlias = Count | str
"""A user's name, or its place: the group's members come first, from 1, and then the other users."""

Row: TypeAlias = dict[str, Any]


class _Step(Struct, tag_field="do", tag=str.lower, forbid_unknown_fields=True):
    pass


class Recommend(_Step):
    members: list[Who] = msgspec.field(default_factory=lambda: [1])


class Join(_Step):
    members: list[Who]


class Drop(_Step):
    members: list[Who]


class Restart(_Step):
    members: list[Who]


class Use(_Step):
    members: list[Who]
    apps: dict[str, Annotated[float, Meta(ge=0, le=1e300)]]
    """Laid over each member's amounts. 0 ends the use of an app."""


class Corrupt(_Step):
    members: list[Who]
    inflate: list[str] = []
    deflate: list[str] = []
    bad_shares: bool = False
    spoil_uploads: bool = False
    bad_ballots: bool = False
    false_releases: bool = False

    @property
    def flaws(self) -> dict[str, Any]:
        return {k: v for k, v in msgspec.structs.asdict(self).items() if v and k != "members"}


class Wait(_Step):
    periods: Count = 1


Step: TypeAlias = Recommend | Join | Drop | Restart | Use | Corrupt | Wait


class Scenario(Struct, forbid_unknown_fields=True):
    step: Annotated[list[Step], Meta(min_length=1)]
    protocol: Literal["private", "published-s", "published-c"] = "private"
    transport: Literal["memory", "libp2p"] = "memory"
    data: str | None = None
    members: Count = 12
    group: Literal["first", "random", "taste", "friends"] = "first"
    friends: str | None = None
    threshold: Annotated[int, Meta(ge=limits.LEAST_THRESHOLD, le=limits.MEMBERS)] = (
        limits.DEFAULT_THRESHOLD
    )
    top: Count = 10
    seed: int = 1

    def __post_init__(self) -> None:
        if (self.group == "friends") != (self.friends is not None):
            raise ValueError('group = "friends" and a `friends` file go together')
        flaws = {flaw for step in self.step if isinstance(step, Corrupt) for flaw in step.flaws}
        own = flaws - {"inflate", "deflate"}
        if self.threshold != limits.DEFAULT_THRESHOLD:
            own.add("threshold")
        if own and self.protocol != "private":
            raise ValueError(f"`{min(own)}` needs the private protocol")


def load(path: Path) -> Scenario:
    """Files that it names are found from its own folder."""
    try:
        scenario = msgspec.toml.decode(path.read_bytes(), type=Scenario)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Failure(f"{path}: {error}. See `peer-sim scenario --help` for the keys.") from None
    scenario.data = scenario.data and str(path.parent / scenario.data)
    scenario.friends = scenario.friends and str(path.parent / scenario.friends)
    return scenario


def play(scenario: Scenario, progress: Callable[[str], None] = lambda _: None) -> list[Row]:
    """One row for each recommended app. A request that fails gives one row, with the reason."""
    usage = _users(scenario)
    cast = list(_cast(scenario, list(usage)))

    async def main() -> list[Row]:
        rows, period = [], 1
        async with _opened(scenario, dict(list(usage.items())[: scenario.members])) as group:
            for number, (step, names) in enumerate(zip(scenario.step, cast, strict=True), 1):
                progress(" ".join([f"Step {number}: {type(step).__name__.lower()}", *names]))
                for _ in range(step.periods if isinstance(step, Wait) else 0):
                    await group.next_period()
                    period += 1
                for name in names:
                    try:
                        listed = await _do(group, step, name, usage, scenario.top)
                    except Failure as failure:
                        raise Failure(f"Step {number}: {failure}") from None
                    rows += [{"step": number, "period": period, "member": name} | r for r in listed]
        return rows

    return life.run(main, scenario.transport)


async def _do(
    group: Cluster | Scheme, step: Step, name: str, usage: dict[str, Mapping[str, float]], top: int
) -> list[Row]:
    match step:
        case Recommend():
            return await _recommend(group, name, top)
        case Join():
            await group.join(name, usage[name])
        case Drop():
            await group.drop(name)
        case Restart():
            await group.restart(name)
        case Use():
            usage[name] = {**usage[name], **step.apps}
            group.set_usage(name, usage[name])
        case Corrupt():
            group.corrupt(name, **step.flaws)
    return []


async def _recommend(group: Cluster | Scheme, name: str, top: int) -> list[Row]:
    try:
        outcome = await group.recommend(name, top)
    except Failure as failure:
        return [{"failure": str(failure)}]
    return [
        {"cohort": outcome.cohort, "rank": rank, "app": app, "score": score}
        for rank, (app, score) in enumerate(zip(outcome.apps, outcome.scores, strict=True), 1)
    ] or [{"cohort": outcome.cohort}]


def _opened(scenario: Scenario, usage: Usage) -> AbstractAsyncContextManager[Cluster | Scheme]:
    if scenario.protocol != "private":
        return open_scheme(usage, scenario.protocol, transport=scenario.transport)
    return cluster.open_cluster(
        usage, transport=scenario.transport, seed=scenario.seed, threshold=scenario.threshold
    )


def _users(scenario: Scenario) -> dict[str, Mapping[str, float]]:
    """All users, the group's first. Made-up ones are twice the group, so that some can join."""
    size, rng = scenario.members, Random(scenario.seed)
    data = datasets.load(scenario.data) if scenario.data else None
    usage: Usage = data or datasets.generate(2 * size, scenario.seed)
    if size > len(usage):
        raise Failure(f"The data has {len(usage)} users, not {size}. Lower `members`.")
    if scenario.friends:
        drawn = groups.by_friendship(usage, size, rng, datasets.load_friends(scenario.friends))
    elif scenario.group == "first":
        drawn = []
    else:
        drawn = (groups.by_taste if scenario.group == "taste" else groups.at_random)(
            usage, size, rng
        )
    return {user: usage[user] for user in [*drawn, *usage]}


def _cast(scenario: Scenario, users: Sequence[str]) -> Iterator[list[str]]:
    """The names in each step, checked before anything runs."""
    inside = set(users[: scenario.members])
    for number, step in enumerate(scenario.step, 1):
        names = []
        for who in () if isinstance(step, Wait) else step.members:
            name = users[who - 1] if isinstance(who, int) and who <= len(users) else who
            if not (name in users or (name == EDGE and isinstance(step, Drop | Restart))):
                raise Failure(
                    f"Step {number}: there is no user {who!r}. "
                    f"Give a name from the data, or a place from 1 to {len(users)}."
                )
            if isinstance(step, Join) and name in inside:
                raise Failure(f"Step {number}: {name} is a member already. Use `restart`.")
            if not isinstance(step, Join) and name not in inside and name != EDGE:
                raise Failure(f"Step {number}: {name} is no member yet. Add a `join` step first.")
            names.append(str(name))
            inside.add(str(name))
        yield names
