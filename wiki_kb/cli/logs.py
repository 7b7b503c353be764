"""Where a long-running command logs, and how much."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from wiki_kb import limits
from wiki_kb.cli.progress import show_progress_bars
from wiki_kb.errors import InvalidInputError
from wiki_kb.settings import Settings


def start_log(settings: Settings, default_file: Path | None = None) -> None:
    """With no file, the log goes to standard error."""
    show_progress_bars(False)
    logging.getLogger("wiki_kb").setLevel(settings.log_level)
    handler: logging.Handler = logging.StreamHandler()
    if file := settings.log_file or default_file:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            handler = RotatingFileHandler(file, maxBytes=5 * limits.MIB, backupCount=1, encoding="utf-8")
        except OSError as error:
            raise InvalidInputError(
                f"Cannot log to {file}: {error.strerror}. Set WIKI_LOG_FILE to another path."
            ) from None
    handler.setLevel(settings.log_level)
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(message)s", force=True)
