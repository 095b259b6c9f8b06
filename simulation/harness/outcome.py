"""What a simulated request returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from peer.usage.names import label


@dataclass(frozen=True)
class Outcome:
    result: Mapping[str, Any]
    """What `peer recommend --json` would print."""

    @classmethod
    def of(cls, ranked: Iterable[tuple[str, float]], cohort: int) -> Self:
        """For a protocol or transport that has no edge, and knows no permissions."""
        recommendations = [
            {"app": app, "label": label(app), "score": round(score, 4), "permissions": None}
            for app, score in ranked
        ]
        return cls({"cohort": cohort, "edge": "local", "recommendations": recommendations})

    @property
    def apps(self) -> list[str]:
        """Best first."""
        return [each["app"] for each in self.result["recommendations"]]

    @property
    def scores(self) -> list[float]:
        return [each["score"] for each in self.result["recommendations"]]

    @property
    def cohort(self) -> int:
        return int(self.result["cohort"])
