"""Slowing down an address that keeps failing.

Behind a proxy the owner may share an address with every stranger, so no address is ever shut out: past the limit each
attempt waits, a wrong one is answered with 429, and a right one still gets in.
"""

import ipaddress
import logging
import math
import time

import anyio
from starlette.types import Scope

logger = logging.getLogger(__name__)
FAILURES = 20
WINDOW_SECONDS = 60
PAUSE_SECONDS = 0.5
_MOST_ADDRESSES = 10_000


class Throttle:
    def __init__(self, attempts: str) -> None:
        """`attempts` says what is counted, for the log."""
        self._attempts = attempts
        # For each address: when its window ends, and its failures in that window.
        self._windows: dict[str, tuple[float, int]] = {}

    async def pause(self, scope: Scope) -> None:
        """Call it before checking an attempt, so that a quick answer does not give a right guess away."""
        end, failures = self._windows.get(_address(scope), (0.0, 0))
        if failures >= FAILURES and time.monotonic() < end:
            await anyio.sleep(PAUSE_SECONDS)

    def record_failure(self, scope: Scope) -> int:
        """Returns the seconds for Retry-After, or 0 while the address is within its limit."""
        address, now = _address(scope), time.monotonic()
        end, failures = self._windows.pop(address, (0.0, 0))
        if end <= now:
            end, failures = now + WINDOW_SECONDS, 0
        if len(self._windows) >= _MOST_ADDRESSES:
            del self._windows[next(iter(self._windows))]
        self._windows[address] = end, failures + 1
        if failures == FAILURES:
            logger.warning("Too many %s from %r. Its attempts are slowed down.", self._attempts, address)
        return math.ceil(end - now) if failures >= FAILURES else 0


def _address(scope: Scope) -> str:
    host = (scope.get("client") or [""])[0]
    try:
        address = ipaddress.IPv6Address(host)
    except ValueError:
        return str(host)[:100]
    # One IPv6 customer has a whole /64 to choose from.
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
