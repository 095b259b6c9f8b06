"""What a simulated request returns."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from peer.usage.names import label
from protocol.documents import reportable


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


class ShortNames:
    """Stands in for the names in a data set that do not fit a report, as importers do."""

    def __init__(self) -> None:
        self._whole: dict[str, str] = {}

    def shortened(self, amounts: Mapping[str, float]) -> dict[str, float]:
        return {self._short(app): amount for app, amount in amounts.items()}

    def restored(self, outcome: Outcome) -> Outcome:
        listed = [
            each | dict.fromkeys(["app", "label"], self._whole[each["app"]])
            if each["app"] in self._whole
            else each
            for each in outcome.result["recommendations"]
        ]
        return Outcome({**outcome.result, "recommendations": listed})

    def _short(self, app: str) -> str:
        if reportable(app):
            return app
        short = hashlib.sha256(app.encode(errors="surrogatepass")).hexdigest()
        self._whole[short] = app
        return short
