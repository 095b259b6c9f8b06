"""A member's randomised votes, and the noisier answers that it draws from them (promise 5).

Every coin comes from the member's key for this group, so a restored backup draws the same. Draws
follow a calendar and not the usage, or a new ballot would show that its sender took up an app.
Nothing is taken back, since a withdrawal would prove use. All here is secret to the member.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Self

from msgspec import Struct, structs

from protocol.limits import DAY, YEAR, YESES
from sharing.derive import Label, digest

VOTE_EPSILON = 6.0
LATER_EPSILON = 10.0
ANSWER_EPSILON = 3.0

APPS = 512
"""Of a member with more, only so many take part."""


def flip_rate(epsilon: float) -> float:
    """f: the chance of a yes to an unused app, and of a no to a fully trusted one."""
    return 1 / (1 + math.exp(epsilon))


def draws_due(age: float) -> int:
    """How many the calendar has by `age` seconds after the first: at 1 day, 7, then every 28."""
    days = age / DAY
    return 1 if days < 1 else 2 if days < 7 else 3 + int((days - 7) // 28)


def coin_key(device_key: bytes, group: bytes) -> bytes:
    return digest(Label.COINS, device_key, group)


class Votes(Struct, frozen=True):
    """Only simulations pass an `epsilon`: draws under two values, taken together, prove use."""

    key: bytes
    yeses: tuple[int, ...] = ()
    """Positions. This only ever grows at its end, so a length says what a ballot held."""
    began: float = 0.0
    draw: int = 0
    """The calendar's number for the latest draw. Those that a member slept through are left out."""
    answers: dict[int, bool] = {}
    year: int = 0

    def due(self, now: float) -> bool:
        return not self.draw or draws_due(now - self.began) > self.draw

    def drawn(
        self, trust: Mapping[int, float], length: int, now: float, epsilon: float = VOTE_EPSILON
    ) -> Self:
        """After the draw that is due, over all `length` positions."""
        began = self.began if self.draw else now
        draw, f = draws_due(now - began), flip_rate(epsilon)
        trusted = self._shuffled([position for position in trust if trust[position] > 0])[:APPS]
        chances = {position: f + (1 - 2 * f) * trust[position] for position in trusted}
        won = self._tossed(1, length, f, chances)
        if self.draw:
            won |= self._tossed(draw, length, math.exp(-LATER_EPSILON), {})
        yeses = (*self.yeses, *self._shuffled(list(won.difference(self.yeses))))
        return structs.replace(self, yeses=yeses[:YESES], began=began, draw=draw)

    def answered(
        self, catalogue: Sequence[int], now: float, epsilon: float = ANSWER_EPSILON
    ) -> Self:
        """With an answer at each of these positions. Those drawn this year stay as they are."""
        year = max(self.year, int((now - self.began) // YEAR))
        kept = self.answers if year == self.year else {}
        yeses, f = set(self.yeses), flip_rate(epsilon)
        new = {
            position: self._answer(position, position in yeses, year, f)
            for position in catalogue
            if position not in kept
        }
        return structs.replace(self, answers=kept | new, year=year) if new else self

    def _answer(self, position: int, vote: bool, year: int, f: float) -> bool:
        """A yes and a no have a coin each. Under one, an answer that was lost and drawn again
        would change exactly if the vote had, and so prove it.
        """
        return vote != (self._coin(Label.ANSWER, 2 * year + vote, position) < f)

    def _tossed(
        self, draw: int, length: int, chance: float, chances: Mapping[int, float]
    ) -> set[int]:
        """The positions whose coin in this draw is under their chance."""
        from sharing import field  # NumPy: a command that only reads votes does not wait for it

        coins = field.coins(Label.VOTE, length, self.key, draw.to_bytes(4))
        decoys: list[int] = (coins < chance).nonzero()[0].tolist()
        return {*decoys, *(position for position, own in chances.items() if coins[position] < own)}

    def _shuffled(self, positions: list[int]) -> list[int]:
        """What is cut off the end then says nothing about trust."""
        return sorted(positions, key=lambda position: self._coin(Label.VOTE_ORDER, 0, position))

    def _coin(self, label: Label, number: int, position: int) -> float:
        tossed = digest(label, self.key, number.to_bytes(4), position.to_bytes(4))
        return int.from_bytes(tossed[:6]) / 2**48
