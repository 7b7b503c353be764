"""The door for Python programs."""

import os
from typing import Any, Self

from wiki_kb.catalog import call_tool
from wiki_kb.core.call import Caller
from wiki_kb.core.store import Store
from wiki_kb.settings import load_settings


class Wiki:
    """A store, opened or created at `root` (by default WIKI_ROOT). It is safe to share between threads."""

    def __init__(self, root: str | os.PathLike[str] | None = None, *, author: str = "python") -> None:
        self._store = Store(load_settings(root=root))
        self._caller = Caller(author)

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """Run a tool and return what MCP calls its structured content: `{"result": ...}`. Raises WikiError."""
        return dict(call_tool(self._store, self._caller, tool, arguments))

    def close(self) -> None:
        """Cancel any dispatch job that is still running, and release the store."""
        self._store.jobs.stop()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
