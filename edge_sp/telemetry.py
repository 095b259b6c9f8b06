"""Logs and metrics. They name no member and hold nothing of a request's content."""

import json
import sys
from collections.abc import Callable
from datetime import UTC, datetime

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    start_http_server,
)

from ppmars.errors import Failure
from protocol.scoring.multiplier import Ending


class Telemetry:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "ppmars_requests", "Requests that ended, by outcome.", ["outcome"], registry=registry
        )
        self._seconds = Histogram(
            "ppmars_request_seconds", "From order to product.", registry=registry
        )
        self._open = Gauge("ppmars_open_requests", "Requests under way.", registry=registry)
        self._peers = Gauge("ppmars_peers", "Peers with a link to the edge.", registry=registry)
        self._mail = Gauge("ppmars_mail_bytes", "Parcels kept for all groups.", registry=registry)

    def serve(self, host: str, port: int) -> None:
        try:
            start_http_server(port, host, self._registry)
        except OSError as error:
            raise Failure(
                f"Cannot serve metrics on {host}:{port}: {error.strerror}. Try another port."
            ) from None

    def online(
        self,
        address: str,
        requests: Callable[[], int],
        peers: Callable[[], int],
        mail: Callable[[], int],
    ) -> None:
        self._open.set_function(requests)
        self._peers.set_function(peers)
        self._mail.set_function(mail)
        _log("listening", address=address)

    def ended(self, ending: Ending) -> None:
        self._requests.labels(ending.outcome).inc()
        if ending.outcome == "done":
            self._seconds.observe(ending.seconds)
        _log(
            "request",
            outcome=ending.outcome,
            group=ending.group.hex(),
            cohort=ending.cohort,
            seconds=round(ending.seconds, 3),
        )


def _log(event: str, **fields: object) -> None:
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    print(json.dumps({"time": time, "event": event, **fields}), file=sys.stderr, flush=True)
