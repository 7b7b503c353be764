"""Keeping a long-running server's memory small."""

import ctypes
import sys
from contextlib import suppress

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_LARGE_BUFFER_BYTES = 1024 * 1024


def limit_allocator() -> None:
    """Left alone, glibc gives each thread a heap, and keeps in it the largest buffer that the thread has used."""
    if sys.platform == "linux":
        with suppress(AttributeError, OSError):  # Another C library.
            libc = ctypes.CDLL(None)
            libc.mallopt(_M_ARENA_MAX, 1)
            libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BUFFER_BYTES)  # Those go back to the system once they are freed.
