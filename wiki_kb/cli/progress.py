"""A bar for long work on the cache, in place of the log's lines."""

import logging
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

_LOG = logging.getLogger("wiki_kb.progress.tasks")


class _Bar(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._shown: rich.progress.Progress | None = None

    def emit(self, record: logging.LogRecord) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        if (progress := getattr(record, "progress", None)) is None:
            self.close()
            return
        if self._shown is None:
            columns = TextColumn("{task.description}"), BarColumn(), TimeRemainingColumn()
            self._shown = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._shown.add_task("")
            self._shown.start()
        (task,) = self._shown.task_ids
        self._shown.update(task, description=str(progress), completed=progress.done, total=progress.total)

    def close(self) -> None:
        if self._shown:
            self._shown.stop()
            self._shown = None


def show_progress_bars(shown: bool) -> None:
    """Only a terminal gets them."""
    shown = shown and sys.stderr.isatty()
    _LOG.handlers = [_Bar()] if shown else []
    _LOG.propagate = not shown
    _LOG.setLevel(logging.DEBUG if shown else logging.INFO)
