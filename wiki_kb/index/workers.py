"""Doing batches of work in other processes. Run as a program, this is one of them.

The pools of `multiprocessing` will not do: they either fork a process that has threads and open databases, or run the
main module again, which is somebody else's script where Wiki KB is used as a library.
"""

import gc
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

logger = logging.getLogger(__name__)

# The cache takes one writer at a time, and writing is about a quarter of a batch's work.
_MOST_WORKERS = 4
Work = Callable[[list[str]], None]


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_WORKERS)


class Worker:
    """Calls a copy of `work`, which must bear being repeated. If its process fails, this one does the rest."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._process: subprocess.Popen[bytes] | None = None
        with suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,  # Ctrl-C is for the command. A worker ends when its input does.
            )
        self._ask(work)

    def __call__(self, batch: list[str]) -> None:
        if not self._ask(batch):
            self._work(batch)  # An error that was not the process's own comes again, and reaches the caller.

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()  # It has either finished or failed.
            with suppress(OSError):
                process.communicate()

    def _ask(self, message: object) -> bool:
        if self._process and self._process.stdin and self._process.stdout:
            with suppress(OSError):
                pickle.dump(message, self._process.stdin)
                self._process.stdin.flush()
                if self._process.stdout.read(1):
                    return True
            logger.debug("A worker process has failed.")
            self.close()
        return False


def _serve() -> None:
    work = pickle.load(sys.stdin.buffer)
    gc.freeze()
    gc.disable()  # A batch makes many objects that all live to its end, so collecting sooner finds nothing.
    while os.write(sys.stdout.fileno(), b"."):
        work(pickle.load(sys.stdin.buffer))
        gc.collect(0)


if __name__ == "__main__":
    with suppress(EOFError):
        _serve()
