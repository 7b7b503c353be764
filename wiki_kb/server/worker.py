"""Running calls off the event loop, with one log line for each."""

import json
import logging
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import anyio
import anyio.to_thread

from wiki_kb.core.store import Store
from wiki_kb.errors import WikiError
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.objects import author_name

logger = logging.getLogger(__name__)
T = TypeVar("T")
_READERS = 16


class Worker:
    def __init__(self, store: Store) -> None:
        self.store = store
        # Writes queue for the store's lock anyway. With a thread of their own, they cannot use up those of reads.
        self._readers, self._writers = anyio.CapacityLimiter(_READERS), anyio.CapacityLimiter(1)

    async def run(self, work: Callable[[], T], *, writes: bool = False) -> T:
        return await anyio.to_thread.run_sync(work, limiter=self._writers if writes else self._readers)


@contextmanager
def logged(action: str, agent: str) -> Iterator[None]:
    """Log one call, and let only a WikiError out of it. No error's message is logged, since it may quote a page."""
    started, outcome = time.monotonic(), "cancelled"
    try:
        yield
        outcome = "ok"
    except WikiError as error:
        outcome = error.code
        raise
    except Exception as error:
        outcome = "crashed"
        logger.error(
            "%s raised %s\n%s", action, type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        )
        raise WikiError(f"{action} met an unexpected {type(error).__name__}.", NextStep("wiki_health")) from error
    finally:
        name = json.dumps(author_name(agent), ensure_ascii=False)
        logger.info("tool=%s agent=%s ms=%.0f outcome=%s", action, name, (time.monotonic() - started) * 1000, outcome)
