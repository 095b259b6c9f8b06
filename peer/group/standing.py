"""The Trust Value Evaluator: how far this member trusts each of the others.

A value moves only on what we saw ourselves, or on signed proof. It picks the dealer, and a value
of zero keeps a member out of our cohorts. It is never sent to anyone.
"""

from typing import Annotated, Self

from msgspec import Meta, Struct, structs

Value = Annotated[float, Meta(ge=0, le=1)]


class Standing(Struct, frozen=True):
    observed: Value = 0.5
    fixed: Value | None = None
    """Set by `peer trust`, or to zero by a proven cheat. It overrides what was observed."""

    @property
    def value(self) -> float:
        return self.observed if self.fixed is None else self.fixed

    def finished(self) -> Self:
        return structs.replace(self, observed=min(1.0, round(self.observed + 0.05, 2)))

    def dropped_out(self) -> Self:
        """Laptops sleep, so no number of dropouts shuts a member out."""
        return structs.replace(self, observed=max(0.05, round(self.observed - 0.15, 2)))

    def fixed_at(self, value: float | None) -> Self:
        return structs.replace(self, fixed=value)

    def cheated(self) -> Self:
        return self.fixed_at(0.0)
