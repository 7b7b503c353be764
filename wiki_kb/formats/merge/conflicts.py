"""What a merge does where both sides changed the same thing."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto

from wiki_kb.formats.conflict_record import Rivals


class MergeConflictError(Exception):
    """Both sides changed the same thing. The argument names it."""


class Strategy(Enum):
    REFUSE = auto()
    # For an undo: what was written later stays.
    KEEP_CURRENT = auto()
    # For a sync: nothing that either side wrote is lost, and an edit wins over a deletion.
    KEEP_BOTH = auto()


class Conflicts:
    """Collects the conflicts of one file's merge."""

    def __init__(self, strategy: Strategy = Strategy.REFUSE) -> None:
        self.strategy = strategy
        self._found: dict[str, None] = {}
        # The pairs of texts that were both kept.
        self.rivals: list[Rivals] = []
        self._part = ""

    @property
    def found(self) -> list[str]:
        """Each in words, such as "the section 'Notes'"."""
        return list(self._found)

    @property
    def keeps_both(self) -> bool:
        return self.strategy is Strategy.KEEP_BOTH

    def add(self, what: str) -> None:
        what = self._part or what
        if self.strategy is Strategy.REFUSE:
            raise MergeConflictError(what)
        self._found[what] = None

    @contextmanager
    def within(self, part: str) -> Iterator[None]:
        """Name whatever conflicts arise by the part of the file that holds them."""
        self._part = part
        try:
            yield
        finally:
            self._part = ""
