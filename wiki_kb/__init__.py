"""Wiki KB: memory for AI agents. The names here are the public interface; every module below is private."""

from typing import TYPE_CHECKING

from wiki_kb.errors import (
    AmbiguousError,
    ConflictError,
    DamagedFileError,
    GitBusyError,
    InvalidInputError,
    NotFoundError,
    ReadOnlyError,
    StorageError,
    WikiError,
)

if TYPE_CHECKING:
    from wiki_kb.wiki import Wiki

__all__ = [
    "AmbiguousError",
    "ConflictError",
    "DamagedFileError",
    "GitBusyError",
    "InvalidInputError",
    "NotFoundError",
    "ReadOnlyError",
    "StorageError",
    "Wiki",
    "WikiError",
]


def __getattr__(name: str) -> object:
    # Imported late, so that the command line answers --help without loading every tool.
    if name == "Wiki":
        from wiki_kb.wiki import Wiki

        return Wiki
    raise AttributeError(f"module 'wiki_kb' has no attribute {name!r}")
